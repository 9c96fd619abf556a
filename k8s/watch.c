#include "k8s/watch.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/split.h"

#include <stdio.h>
#include <string.h>

#define PAGE_SIZE "500"
#define FIRST_BACKOFF (SECOND / 4)
#define LAST_BACKOFF (15 * SECOND) /* and up to as much again of jitter */
#define LIST_SILENCE (70 * SECOND) /* the server gives up after 60 s */
#define DEFAULT_SILENCE (90 * SECOND)

struct k8s_watch {
    struct k8s_client *client;
    struct k8s_watch_options options;
    struct k8s_call *call;
    struct k8s_splitter splitter;
    uv_timer_t *timer;
    char version[64];  /* where to resume; empty if a list is needed */
    uint64_t absences; /* of the server, when the last list began */
    bool synced;
    msec_t backoff;
    int logged_status; /* of the trouble last logged, if `troubled` */
    bool troubled;
    msec_t down_since; /* the last sign of life of the last watch that stood */

    /* About the request in progress: */
    msec_t started, heard_at;
    bool progressed;
    int failure; /* the status of an ERROR event, or of a reply that made no sense */
    struct error problem;
};

static void start_list(struct k8s_watch *watch, const char *continuation);
static void start_watch(struct k8s_watch *watch);

/* A server that has been away may come back from a backup. It would then accept our version, and
 * leave out all that happens until it has counted up to that again. */
static void on_timer(uv_timer_t *timer)
{
    struct k8s_watch *watch = timer->data;
    if (watch->version[0] && watch->absences == k8s_client_absences(watch->client))
        start_watch(watch);
    else
        start_list(watch, NULL);
}

static void back_off(struct k8s_watch *watch)
{
    watch->backoff = watch->backoff == 0 ? FIRST_BACKOFF : MIN(2 * watch->backoff, LAST_BACKOFF);
    timer_after(watch->timer, clock_jitter(watch->backoff, watch->backoff), on_timer);
}

/* The client reports an unreachable server and a refused credential, once for everybody. */
static void report(struct k8s_watch *watch, int status, const char *problem)
{
    const struct k8s_watch_options *options = &watch->options;
    if (status == HTTP_NO_REPLY || status == HTTP_UNAUTHORIZED || status == HTTP_GONE ||
        (status == HTTP_NOT_FOUND && options->is_optional) ||
        (watch->troubled && watch->logged_status == status)) {
        log_debug("watching %s: %s", options->resource->plural, problem);
        return;
    }
    watch->troubled = true;
    watch->logged_status = status;
    if (status == HTTP_NOT_FOUND)
        log_error("the cluster has no kind %s in %s: %s; retrying", options->resource->kind,
                  options->resource->api_version, str_or(options->if_missing, "install its CRD"));
    else
        log_error("cannot watch %s: %s; retrying", options->resource->plural, problem);
}

static void recover(struct k8s_watch *watch)
{
    if (watch->troubled)
        log_info("watching %s again", watch->options.resource->plural);
    watch->troubled = false;
}

/* A server that was restored from a backup finds our version too large. */
static void heed_causes(struct k8s_watch *watch, struct span failure)
{
    for (struct span cause, rest = scan_at(failure, "details", "causes"); scan_item(&rest, &cause);)
        if (span_is_string(scan_at(cause, "reason"), "ResourceVersionTooLarge"))
            watch->version[0] = '\0';
}

static void fail(struct k8s_watch *watch, int status, const char *problem)
{
    if (status == HTTP_GONE || status == HTTP_NOT_FOUND)
        watch->version[0] = '\0';
    report(watch, status, problem);
    back_off(watch);
}

static void on_item(void *context, struct span object)
{
    struct k8s_watch *watch = context;
    k8s_cache_list_item(watch->options.cache, object);
}

static void on_event(void *context, struct span event)
{
    struct k8s_watch *watch = context;
    struct span type = scan_at(event, "type");
    struct span object = scan_at(event, "object");
    if (watch->failure)
        return;
    if (span_is_string(type, "ERROR") || !type.start || !object.start) {
        AUTO_JSON json_t *status = object.start ? json_parse(object, NULL) : NULL;
        watch->failure = (int)MAX(json_int_or(json_at(status, "code"), HTTP_SERVER_ERROR), 1);
        error_set(&watch->problem, "%s",
                  str_or(json_str_at(status, "message"), "the reply is not a watch event"));
        heed_causes(watch, object);
        return;
    }
    watch->progressed = true;
    recover(watch);
    scan_string(scan_at(object, "metadata", "resourceVersion"), watch->version,
                sizeof watch->version);
    if (!span_is_string(type, "BOOKMARK"))
        k8s_cache_event(watch->options.cache, object, span_is_string(type, "DELETED"));
}

static bool on_data(void *context, struct span data)
{
    struct k8s_watch *watch = context;
    watch->heard_at = clock_steady();
    k8s_object_fn *found = watch->splitter.mode == K8S_SPLIT_LIST ? on_item : on_event;
    if (k8s_split(&watch->splitter, data, found, watch, &watch->problem) < 0)
        watch->failure = HTTP_SERVER_ERROR;
    return !watch->failure;
}

static void finish_list(struct k8s_watch *watch)
{
    k8s_cache_list_end(watch->options.cache, watch->options.namespace, watch->version);
    watch->synced = true;
    start_watch(watch);
    if (watch->options.synced)
        watch->options.synced(watch->options.context);
}

/* Only another list can tell that the kind has come. */
static void finish_without_kind(struct k8s_watch *watch)
{
    const struct k8s_watch_options *options = &watch->options;
    if (!watch->synced || watch->down_since)
        log_info("the cluster has no kind %s; going on without it", options->resource->kind);
    k8s_cache_list_end(options->cache, options->namespace, "");
    watch->synced = true;
    watch->down_since = 0;
    back_off(watch);
    if (options->synced)
        options->synced(options->context);
}

static void on_page(void *context, const struct k8s_reply *reply)
{
    struct k8s_watch *watch = context;
    const struct buf *envelope = &watch->splitter.envelope;
    struct span text = scan_at(span_of_buf(envelope), "metadata");
    AUTO_JSON json_t *metadata = text.start ? json_parse(text, NULL) : NULL;
    const char *version = json_str_at(metadata, "resourceVersion");
    watch->call = NULL;

    if (watch->failure) {
        fail(watch, watch->failure, watch->problem.message);
    } else if (reply->status == HTTP_NOT_FOUND && watch->options.is_optional) {
        finish_without_kind(watch);
    } else if (!http_succeeded(reply->status)) {
        fail(watch, reply->status, reply->problem);
    } else if (!k8s_split_is_complete(&watch->splitter) || str_empty(version)) {
        fail(watch, HTTP_SERVER_ERROR, "the reply is not a complete list");
    } else if (!str_empty(json_str_at(metadata, "continue"))) {
        start_list(watch, json_str_at(metadata, "continue"));
    } else {
        snprintf(watch->version, sizeof watch->version, "%s", version);
        finish_list(watch);
    }
}

static msec_t silence_of(const struct k8s_watch *watch)
{
    return watch->options.silence > 0 ? watch->options.silence : DEFAULT_SILENCE;
}

/* A connection that was given up for its silence may have been dead all along. */
static void note_end(struct k8s_watch *watch, const struct k8s_reply *reply, bool worked)
{
    msec_t now = clock_steady();
    bool timed_out = now - watch->heard_at + SECOND >= silence_of(watch);
    if (worked || !watch->down_since)
        watch->down_since = timed_out ? watch->heard_at : now;
    /* That is how a server answers while it starts, and a load balancer while it is away. */
    if (!reply->accepted && (reply->status == HTTP_FORBIDDEN || reply->status >= HTTP_SERVER_ERROR))
        watch->version[0] = '\0';
}

static void on_watch_end(void *context, const struct k8s_reply *reply)
{
    struct k8s_watch *watch = context;
    /* A watch of a quiet kind may never have an event. That it stood is enough, however it ended.
     */
    bool stood = reply->accepted && !watch->failure && clock_steady() - watch->started >= SECOND;
    bool worked = watch->progressed || stood;
    watch->call = NULL;
    if (worked) {
        watch->backoff = 0;
        recover(watch);
    }

    note_end(watch, reply, worked);
    if (watch->failure)
        fail(watch, watch->failure, watch->problem.message);
    else if (!http_succeeded(reply->status))
        fail(watch, reply->status, reply->problem);
    else if (!worked)
        back_off(watch);
    else /* The end of a watch is routine. */
        timer_after(watch->timer, 0, on_timer);
}

static void begin_request(struct k8s_watch *watch, enum k8s_split_mode mode, struct buf *target)
{
    const struct k8s_watch_options *options = &watch->options;
    k8s_split_reset(&watch->splitter, mode);
    watch->started = watch->heard_at = clock_steady();
    watch->progressed = false;
    watch->failure = 0;
    k8s_request_path(&(struct k8s_request){K8S_LIST, options->resource, options->namespace},
                     target);
    k8s_query_add(target, "labelSelector", options->labels);
    k8s_query_add(target, "fieldSelector", options->fields);
}

/* With no resourceVersion, so that the list is never older than anything seen before. */
static void start_list(struct k8s_watch *watch, const char *continuation)
{
    AUTO_BUF struct buf target = {0};
    begin_request(watch, K8S_SPLIT_LIST, &target);
    k8s_query_add(&target, "limit", PAGE_SIZE);
    k8s_query_add(&target, "continue", continuation);
    if (!continuation) {
        watch->version[0] = '\0';
        watch->absences = k8s_client_absences(watch->client);
        k8s_cache_list_begin(watch->options.cache, watch->options.namespace);
    }
    watch->call = k8s_stream(watch->client, target.data, LIST_SILENCE, on_data, on_page, watch);
}

static void start_watch(struct k8s_watch *watch)
{
    AUTO_BUF struct buf target = {0};
    begin_request(watch, K8S_SPLIT_WATCH, &target);
    k8s_query_add(&target, "resourceVersion", watch->version);
    msec_t silence = silence_of(watch);
    /* No server owes us a bookmark, and none sends one while its version stands still. The one sign
     * of life that it does owe is the end of the watch, so that must come before the silence. */
    msec_t life = MAX(silence / 3, SECOND);
    buf_printf(&target, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
               (int)(clock_jitter(life, life) / SECOND));
    watch->call = k8s_stream(watch->client, target.data, silence, on_data, on_watch_end, watch);
}

struct k8s_watch *k8s_watch_start(struct k8s_client *client, struct k8s_watch_options options)
{
    struct k8s_watch *watch = xcalloc(1, sizeof *watch);
    watch->client = client;
    watch->options = options;
    watch->timer = timer_new(k8s_client_loop(client), watch);
    start_list(watch, NULL);
    return watch;
}

void k8s_watch_free(struct k8s_watch *watch)
{
    if (!watch)
        return;
    k8s_cancel(watch->call);
    handle_free(watch->timer);
    k8s_split_reset(&watch->splitter, K8S_SPLIT_WATCH);
    free(watch);
}

bool k8s_watch_is_synced(const struct k8s_watch *watch)
{
    return watch->synced;
}

msec_t k8s_watch_down_since(const struct k8s_watch *watch)
{
    bool stands = watch->call && watch->splitter.mode == K8S_SPLIT_WATCH && !watch->failure &&
                  k8s_call_is_accepted(watch->call);
    return stands ? 0 : watch->down_since;
}

void k8s_watch_list_again(struct k8s_watch *watch)
{
    if (!k8s_watch_down_since(watch))
        watch->down_since = clock_steady();
    k8s_cancel(TAKE(watch->call));
    watch->version[0] = '\0';
    timer_after(watch->timer, 0, on_timer);
}
