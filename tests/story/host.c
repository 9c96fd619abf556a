#include "tests/story/host.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cluster/interests.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/pass.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/story/stage.h"

enum {
    PASS_LIMIT = 100 /* in one moment */
};

struct host {
    struct cluster *cluster;
    struct queue *queue;
    json_t *changes;  /* that the caches have yet to learn of */
    msec_t frozen_at; /* 0 while it runs */
    bool is_deaf;     /* its watches bring nothing, and it does not know */
};

static bool is_selected(const json_t *object, const char *labels, const char *only)
{
    return object && api_selects(labels, object) && (!only || streq(k8s_name(object), only));
}

static const char *only_name_in(enum store store)
{
    return store == STORE_GLOBAL_CONFIG ? GLOBAL_CONFIG_NAME : NULL;
}

static void fill(struct k8s_cache *cache, const struct k8s_resource *resource, const char *labels,
                 const char *only)
{
    k8s_cache_list_begin(cache, NULL);
    JSON_EACH_MEMBER (name, object, api_all(stage.world.api, resource)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, object);
        if (is_selected(object, labels, only) &&
            !api_is_hidden(stage.world.api, resource->plural, name))
            k8s_cache_list_item(cache, span_of_buf(&text));
    }
    AUTO_FREE char *version = xasprintf("%lld", (long long)api_version(stage.world.api));
    k8s_cache_list_end(cache, NULL, version);
}

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    const struct host *host = context;
    queue_add(host->queue, key, priority);
}

struct host *host_new(void)
{
    struct host *host = xmalloc(sizeof *host);
    *host = (struct host){.queue = queue_new(), .changes = json_array()};
    host->cluster = cluster_new(SYSTEM_NAMESPACE, (struct cluster_hooks){on_wake, .context = host});
    for (enum store store = 0; store < STORE_COUNT; store++)
        fill(cluster_cache(host->cluster, store), store_infos[store].resource,
             store_infos[store].labels, only_name_in(store));
    return host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    cluster_free(host->cluster);
    queue_free(host->queue);
    json_decref(host->changes);
    free(host);
}

void host_observe(struct host *host, const struct api_change *change)
{
    if (api_is_hidden(stage.world.api, change->plural, k8s_name(change->after)) ||
        (stage.vertex_watch_lags && streq(change->plural, numaflow_vertices.plural)))
        return;
    json_array_append_new(host->changes,
                          json_pack("{s:s, s:O*, s:O*, s:O}", "plural", change->plural, "before",
                                    change->before, "after", change->after, "text", change->text));
}

/* To a watch, an object that it no longer selects is deleted. */
static void deliver(const json_t *change, struct k8s_cache *cache,
                    const struct k8s_resource *resource, const char *labels, const char *only)
{
    if (!streq(resource->plural, json_str_at(change, "plural")))
        return;
    bool shown = is_selected(json_at(change, "after"), labels, only);
    if (shown || is_selected(json_at(change, "before"), labels, only))
        k8s_cache_event(cache, span_of(json_str_at(change, "text")), !shown);
}

static void catch_up(struct host *host)
{
    JSON_EACH (change, host->changes) {
        for (enum store store = 0; store < STORE_COUNT; store++)
            deliver(change, cluster_cache(host->cluster, store), store_infos[store].resource,
                    store_infos[store].labels, only_name_in(store));
        for (const struct interest *it = host->cluster->interests; it; it = it->next)
            if (it->synced)
                deliver(change, it->cache, it->resource, it->labels, NULL);
    }
    json_array_clear(host->changes);
    for (struct interest *it = host->cluster->interests; it; it = it->next) {
        if (!it->synced && !(it->namespace && stage.vertices_unwatched)) {
            fill(it->cache, it->resource, it->labels, NULL);
            interest_set_synced(it);
        }
    }
}

static int call_daemon(const struct k8s_request *request, struct buf *reply)
{
    if (stage.daemons_hidden)
        return HTTP_NO_REPLY;
    if (stage.answers_left > 0)
        stage.daemons_hidden = --stage.answers_left == 0;
    AUTO_BUF struct buf path = {0};
    k8s_request_path(request, &path);
    return sim_serve_daemon(stage.world.numaflow->sim, path.data, stage.world.now, reply);
}

static bool is_to_fail(const struct k8s_request *request)
{
    if (!stage.unwritable || !k8s_request_writes(request))
        return false;
    AUTO_FREE char *title = xasprintf("%s/%s", request->resource->kind, request->name);
    return str_in(stage.unwritable, request->name, title);
}

static int serve(const struct k8s_request *request, struct buf *reply)
{
    if (request->verb == K8S_CALL)
        return call_daemon(request, reply);
    if (request->verb == K8S_DISCOVER && stage.discovery_is_down) {
        stage.expects_retry = true;
        return HTTP_SERVER_ERROR;
    }
    if (request->verb == K8S_DISCOVER) {
        platform_discover(request->name, reply);
        return HTTP_OK;
    }
    if (is_to_fail(request)) {
        stage.unwritable = NULL;
        stage.expects_retry = true;
        return HTTP_SERVER_ERROR;
    }
    stage.trace.request = request;
    int status = api_serve(stage.world.api, FIELD_MANAGER, request, reply);
    stage.trace.request = NULL;
    return status;
}

/* A host that freezes drops the rest of its pass. */
static struct pass_result run(const struct host *host, struct pass *pass)
{
    for (const struct k8s_request *request;
         !host->frozen_at && (request = pass_next(pass, stage.world.now));) {
        AUTO_BUF struct buf reply = {0};
        int status = serve(request, &reply);
        stage_served();
        pass_reply(pass, status, span_of(buf_text(&reply)),
                   http_succeeded(status) ? NULL : "refused");
    }
    return pass_result(pass);
}

static void on_event(void *context, const json_t *rollout, bool warning, const char *reason,
                     const char *message)
{
    (void)context;
    trace_event(&stage.trace, k8s_name(rollout), warning, reason, message);
}

static void reconcile(struct host *host, const char *key)
{
    struct pass *pass = pass_new(host->cluster, key, on_event, NULL);
    struct pass_result result = run(host, pass);
    world_require(&stage.world, !result.problem || stage.expects_retry,
                  "the pass over %s failed: %s", key, str_or(result.problem, ""));
    stage.expects_retry = false;
    if (result.problem)
        queue_retry(host->queue, key, stage.world.now, result.wake_at);
    else
        queue_done(host->queue, key, result.wake_at);
    pass_free(pass);
}

void host_work(struct host *host)
{
    for (int passes = 0; passes < PASS_LIMIT; passes++) {
        if (host->frozen_at)
            return;
        if (!host->is_deaf)
            catch_up(host);
        const char *key = queue_take(host->queue, stage.world.now);
        if (!key)
            return;
        reconcile(host, key);
    }
    world_require(&stage.world, false, "Trimtab does not come to rest");
}

void host_freeze(struct host *host, bool frozen)
{
    if (!frozen) {
        sight_lose(&host->cluster->sight, NULL, host->frozen_at, stage.world.now);
        cluster_wake_all(host->cluster, NULL);
    }
    host->frozen_at = frozen ? stage.world.now : 0;
}

void host_deafen(struct host *host, bool deaf)
{
    host->is_deaf = deaf;
}

json_t *host_preview(const struct k8s_resource *resource, const char *name)
{
    struct host *host = host_new();
    AUTO_FREE char *key = xasprintf(NAMESPACE "/%s/%s", name, resource->plural);
    struct pass *pass = pass_new_preview(host->cluster, key);
    json_t *preview = json_deep_copy(run(host, pass).preview);
    pass_free(pass);
    host_free(host);
    return preview;
}
