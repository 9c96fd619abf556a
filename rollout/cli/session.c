#include "rollout/cli/session.h"

#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/config_load.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SILENCE_LIMIT MINUTE

struct exchange {
    struct buf *body;
    struct error *err;
    int status;
    bool done;
};

int session_open(struct session *session, struct error *err)
{
    log_set_level(LOG_SILENT); /* errors come back to the command, which reports them once */
    if (shared_flags.namespace && !k8s_is_dns_name(shared_flags.namespace))
        return error_set(err, "\"%s\" is not the name of a namespace", shared_flags.namespace);
    if (k8s_config_load(shared_flags.kubeconfig, shared_flags.context, &session->config, err) < 0)
        return -1;
    /* With its input from a pipe, a plugin can still show a person where to log in. */
    session->config.attended = isatty(STDIN_FILENO) || isatty(STDERR_FILENO);
    int result = uv_loop_init(&session->loop);
    if (result < 0)
        return error_set(err, "cannot start an event loop: %s", uv_strerror(result));
    session->namespace =
        str_or(shared_flags.namespace, str_or(session->config.namespace, "default"));
    session->client =
        k8s_client_new(&session->loop, &session->config, "kubectl-trimtab/" TRIMTAB_VERSION, err);
    return session->client ? 0 : -1;
}

void session_close(struct session *session)
{
    k8s_client_free(session->client);
    if (session->namespace)
        loop_close(&session->loop);
    k8s_config_free(&session->config);
}

static bool on_data(void *context, struct span data)
{
    const struct exchange *exchange = context;
    if (exchange->body)
        buf_add(exchange->body, data.start, data.length);
    return true;
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct exchange *exchange = context;
    exchange->status = reply->status;
    exchange->done = true;
    if (reply->problem)
        error_set(exchange->err, "%s", reply->problem);
    else
        on_data(exchange, reply->body);
}

static int await(struct session *session, const struct exchange *exchange)
{
    while (!exchange->done)
        uv_run(&session->loop, UV_RUN_ONCE);
    if (exchange->status == HTTP_NO_REPLY)
        error_wrap(exchange->err, "cannot reach the API server at %s", session->config.server);
    else if (exchange->status == HTTP_UNAUTHORIZED)
        error_wrap(exchange->err, "cannot log in to the API server at %s", session->config.server);
    return exchange->status;
}

int session_send(struct session *session, const struct k8s_request *request, struct buf *body,
                 struct error *err)
{
    struct exchange exchange = {body, err};
    k8s_send(session->client, request, on_reply, &exchange);
    return await(session, &exchange);
}

int session_get(struct session *session, const char *target, struct buf *body, struct error *err)
{
    struct exchange exchange = {body, err};
    k8s_stream(session->client, target, SILENCE_LIMIT, on_data, on_reply, &exchange);
    return await(session, &exchange);
}

int session_list(struct session *session, struct cluster *cluster, enum store store,
                 const char *namespace, struct error *err)
{
    const struct store_info *info = &store_infos[store];
    AUTO_BUF struct buf target = {0};
    k8s_request_path(&(struct k8s_request){K8S_LIST, info->resource, namespace}, &target);
    k8s_query_add(&target, "labelSelector", info->labels);
    k8s_query_add(&target, "fieldSelector", info->fields);

    AUTO_BUF struct buf body = {0};
    int status = session_get(session, target.data, &body, err);
    if (status == HTTP_NOT_FOUND && info->is_optional)
        return 0;
    if (status == HTTP_NOT_FOUND && info->if_missing)
        return error_set(err, "this cluster has no %s; %s", info->resource->plural,
                         info->if_missing);
    if (!http_succeeded(status))
        return -1;

    struct k8s_cache *cache = cluster_cache(cluster, store);
    struct span list = span_of_buf(&body);
    k8s_cache_list_begin(cache, namespace);
    for (struct span item, rest = scan_at(list, "items"); scan_item(&rest, &item);)
        k8s_cache_list_item(cache, item);
    k8s_cache_list_end(cache, namespace,
                       name_of(scan_at(list, "metadata", "resourceVersion")).text);
    return 0;
}

int target_parse(const char *text, struct target *ret, struct error *err)
{
    const char *slash = text ? strchr(text, '/') : NULL;
    *ret = (struct target){NULL, slash ? slash + 1 : text};
    for (size_t i = 0; slash && slash > text && i < KIND_COUNT && !ret->kind; i++)
        if (strncasecmp(text, rollout_kinds[i].resource.plural, strcspn(text, "./")) == 0 ||
            strncasecmp(text, rollout_kinds[i].definition, strcspn(text, "./")) == 0)
            ret->kind = &rollout_kinds[i];
    AUTO_FREE char *word = slash ? xstrndup(text, strcspn(text, "./")) : NULL;
    for (const char *const *it =
             JSON_PATH("policy", "policies", "rolloutpolicy", "rolloutpolicies");
         word && *it; it++)
        ret->kind = strcasecmp(word, *it) == 0 ? POLICY : ret->kind;
    if (slash && !ret->kind)
        return error_set(err,
                         "\"%s\" names no kind of rollout; try pipeline/NAME, isb/NAME, "
                         "monovertex/NAME or controller/NAME",
                         text);
    if (text && !k8s_is_dns_name(ret->name))
        return error_set(err, "\"%s\" is not the name of a rollout", ret->name);
    return 0;
}

bool target_matches(const struct target *target, const struct rollout_kind *kind, const char *name)
{
    return (!target->kind || target->kind == kind) && (!target->name || streq(target->name, name));
}

/* Rollouts of different kinds may share a name, and to guess would touch the wrong one. */
json_t *target_fetch(struct session *session, struct target *target, struct error *err)
{
    AUTO_JSON json_t *rollout = NULL;
    const struct rollout_kind *found = NULL;
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        if (!target_matches(target, kind, target->name))
            continue;
        AUTO_BUF struct buf body = {0};
        struct k8s_request request = {K8S_GET, &kind->resource, session->namespace, target->name};
        int status = session_send(session, &request, &body, err);
        if (status == HTTP_NOT_FOUND)
            continue;
        if (!http_succeeded(status))
            return NULL;
        if (found) {
            error_set(err, "there are two rollouts named %s; say %s/%s or %s/%s", target->name,
                      found->resource.plural, target->name, kind->resource.plural, target->name);
            return NULL;
        }
        found = kind;
        if (!(rollout = json_parse(span_of_buf(&body), err)))
            return NULL;
    }
    if (!found)
        error_set(err, "no rollout %s in namespace %s", target->name, session->namespace);
    target->kind = found;
    return TAKE(rollout);
}
