#include "rollout/cli/session.h"

#include "core/loop.h"
#include "core/text.h"
#include "k8s/config_load.h"
#include "k8s/kubeconfig.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"

#include <unistd.h>

#define SILENCE_LIMIT MINUTE

struct exchange {
    struct buf *body;
    struct error *err;
    int status;
    bool done;
};

/* What is no UTF-8 becomes a null, which is refused as a value. */
static json_t *text_or_null(const char *text)
{
    json_t *value = json_string(text);
    return value ? value : json_null();
}

static int impersonate(struct k8s_config *config, struct error *err)
{
    if (!shared_flags.as && (shared_flags.as_uid || shared_flags.as_groups.count > 0))
        return error_set(err, "--as-group and --as-uid need --as");
    if (!shared_flags.as)
        return 0;
    AUTO_JSON json_t *user = json_pack("{s:[]}", "as-groups");
    json_put_at(user, json_string(shared_flags.as), "as");
    json_put_at(user, json_string(shared_flags.as_uid), "as-uid");
    for (size_t i = 0; i < shared_flags.as_groups.count; i++)
        json_array_append_new(json_at(user, "as-groups"),
                              text_or_null(shared_flags.as_groups.items[i]));
    /* A variable that is not set must not leave the command with the user's own rights. */
    if (str_empty(json_str_at(user, "as")))
        return error_set(err, "--as needs the name of a user");
    if (shared_flags.as_uid && str_empty(json_str_at(user, "as-uid")))
        return error_set(err, "--as-uid needs a UID");
    return kubeconfig_impersonate(user, config, err) < 0 ? error_wrap(err, "--as") : 0;
}

int session_load_config(struct k8s_config *ret, struct error *err)
{
    struct k8s_config config;
    if (k8s_config_load(shared_flags.kubeconfig, shared_flags.context, &config, err) < 0)
        return -1;
    if (impersonate(&config, err) < 0) {
        k8s_config_free(&config);
        return -1;
    }
    *ret = config;
    return 0;
}

static int connect_to_server(struct session *session, bool attended, struct error *err)
{
    log_set_level(LOG_SILENT); /* errors come back to the command, which reports them once */
    if (shared_flags.namespace && !k8s_is_dns_name(shared_flags.namespace))
        return error_set(err, "\"%s\" is not the name of a namespace", shared_flags.namespace);
    if (session_load_config(&session->config, err) < 0)
        return -1;
    session->config.attended = attended;
    int result = uv_loop_init(&session->loop);
    if (result < 0)
        return error_set(err, "cannot start an event loop: %s", uv_strerror(result));
    session->namespace =
        str_or(shared_flags.namespace, str_or(session->config.namespace, "default"));
    session->client =
        k8s_client_new(&session->loop, &session->config, "kubectl-trimtab/" TRIMTAB_VERSION, err);
    return session->client ? 0 : -1;
}

int session_open(struct session *session, struct error *err)
{
    /* With its input from a pipe, a plugin can still show a person where to log in. */
    return connect_to_server(session, isatty(STDIN_FILENO) || isatty(STDERR_FILENO), err);
}

static void on_limit(uv_timer_t *timer)
{
    struct session *session = timer->data;
    session->is_out_of_time = true;
    uv_stop(timer->loop);
}

int session_open_briefly(struct session *session, msec_t limit, struct error *err)
{
    if (connect_to_server(session, false, err) < 0)
        return -1;
    session->limit = timer_new(&session->loop, session);
    timer_after(session->limit, limit, on_limit);
    return 0;
}

bool session_is_lost(const struct session *session)
{
    return session->is_out_of_time || session->last_status == HTTP_UNAUTHORIZED ||
           (session->last_status == HTTP_NO_REPLY && k8s_client_absences(session->client) > 0);
}

void session_close(struct session *session)
{
    handle_free(session->limit);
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

static int await(struct session *session, struct k8s_call *call, const struct exchange *exchange)
{
    while (!exchange->done && !session->is_out_of_time)
        uv_run(&session->loop, UV_RUN_ONCE);
    if (!exchange->done) {
        k8s_cancel(call);
        error_set(exchange->err, "it takes too long");
    }
    session->last_status = exchange->status;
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
    return await(session, k8s_send(session->client, request, on_reply, &exchange), &exchange);
}

int session_get(struct session *session, const char *target, struct buf *body, struct error *err)
{
    struct exchange exchange = {body, err};
    struct k8s_call *call =
        k8s_stream(session->client, target, SILENCE_LIMIT, on_data, on_reply, &exchange);
    return await(session, call, &exchange);
}

int session_read_list(struct session *session, enum store store, const char *namespace,
                      const char *labels, struct buf *body, struct error *err)
{
    const struct store_info *info = &store_infos[store];
    AUTO_BUF struct buf target = {0};
    k8s_request_path(&(struct k8s_request){K8S_LIST, info->resource, namespace}, &target);
    k8s_query_add(&target, "labelSelector", str_or(labels, info->labels));
    k8s_query_add(&target, "fieldSelector", info->fields);

    int status = session_get(session, target.data, body, err);
    if (status == HTTP_BAD_REQUEST && labels)
        return error_wrap(err, "-l \"%s\" is no selector, as 'team=shop,tier in (a,b)' is", labels);
    if (status == HTTP_NOT_FOUND && info->is_optional)
        return 0;
    if (status == HTTP_NOT_FOUND && info->if_missing)
        return error_set(err, "this cluster has no %s; %s", info->resource->plural,
                         info->if_missing);
    return http_succeeded(status) ? 0 : -1;
}

int session_list(struct session *session, struct cluster *cluster, enum store store,
                 const char *namespace, const char *labels, struct error *err)
{
    AUTO_BUF struct buf body = {0};
    if (session_read_list(session, store, namespace, labels, &body, err) < 0)
        return -1;
    if (body.length == 0)
        return 0;

    struct k8s_cache *cache = cluster_cache(cluster, store);
    struct span list = span_of_buf(&body);
    k8s_cache_list_begin(cache, namespace);
    for (struct span item, rest = scan_at(list, "items"); scan_item(&rest, &item);)
        k8s_cache_list_item(cache, item);
    k8s_cache_list_end(cache, namespace,
                       name_of(scan_at(list, "metadata", "resourceVersion")).text);
    return 0;
}
