#include "k8s/events.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/table.h"
#include "core/text.h"
#include "k8s/object.h"

#include <inttypes.h>
#include <xxhash.h>

#define SERIES_GAP (10 * MINUTE)
#define REFILL (5 * MINUTE)
#define RETRY_DELAY (5 * SECOND)

enum {
    BURST = 25,
    COMBINE_FROM = 10,
    SERIES_LIMIT = 4096,
    QUEUE_LIMIT = 1000,
    TRY_LIMIT = 12
};

/* The recent Events of one object and reason. */
struct series {
    uint64_t key;
    uint64_t message;  /* the hash of the last one */
    uint64_t event_id; /* in the name of the last Event */
    unsigned count;    /* of that Event */
    unsigned variants;
    msec_t last_at;
    msec_t paid_until; /* each Event costs REFILL, and BURST of them may be owed */
    UT_hash_handle hh;
};

struct k8s_recorder {
    struct k8s_client *client;
    const char *component;
    struct series *series; /* least recently used first */
    json_t *queue;         /* Events; the first is being sent */
    struct k8s_call *call;
    uv_timer_t *timer;
    enum k8s_verb verb;
    unsigned tries;
    bool held;
    uint64_t last_id;
};

static void on_reply(void *context, const struct k8s_reply *reply);

static void send_first(struct k8s_recorder *recorder, enum k8s_verb verb)
{
    const json_t *event = json_array_get(recorder->queue, 0);
    AUTO_JSON json_t *patch =
        json_pack("{s:O, s:O, s:O}", "count", json_at(event, "count"), "message",
                  json_at(event, "message"), "lastTimestamp", json_at(event, "lastTimestamp"));
    recorder->verb = verb;
    recorder->call =
        k8s_send(recorder->client,
                 &(struct k8s_request){verb, &k8s_events, k8s_namespace(event), k8s_name(event),
                                       .body = verb == K8S_PATCH ? patch : event},
                 on_reply, recorder);
}

static void send_next(struct k8s_recorder *recorder)
{
    const json_t *event = json_array_get(recorder->queue, 0);
    if (event && !recorder->held)
        send_first(recorder, json_int_at(event, "count") > 1 ? K8S_PATCH : K8S_CREATE);
}

static void on_retry(uv_timer_t *timer)
{
    send_next(timer->data);
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct k8s_recorder *recorder = context;
    recorder->call = NULL;
    if (reply->status == HTTP_NOT_FOUND && recorder->verb == K8S_PATCH) {
        send_first(recorder, K8S_CREATE); /* The Event has expired. */
        return;
    }
    bool transient = reply->status == HTTP_NO_REPLY || reply->status >= HTTP_SERVER_ERROR;
    if (transient && ++recorder->tries < TRY_LIMIT) {
        timer_after(recorder->timer, RETRY_DELAY, on_retry);
        return;
    }
    if (reply->problem)
        log_debug("dropped an Event: %s", reply->problem);
    recorder->tries = 0;
    json_array_remove(recorder->queue, 0);
    send_next(recorder);
}

static void forget_series(struct k8s_recorder *recorder, struct series *series)
{
    HASH_REMOVE(recorder->series, series);
    free(series);
}

static struct series *use_series(struct k8s_recorder *recorder, const char *uid, const char *reason)
{
    uint64_t key = XXH3_64bits_withSeed(reason, strlen(reason), XXH3_64bits(uid, strlen(uid)));
    struct series *series;
    HASH_FIND(hh, recorder->series, &key, sizeof key, series);
    if (series) {
        HASH_REMOVE(recorder->series, series);
    } else {
        series = xcalloc(1, sizeof *series);
        series->key = key;
    }
    if (HASH_COUNT(recorder->series) >= SERIES_LIMIT)
        forget_series(recorder, recorder->series);
    HASH_ADD(hh, recorder->series, key, sizeof key, series);
    return series;
}

/* Counts one more occurrence, on the last Event or a new one. Returns whether to send it. */
static bool occur(struct k8s_recorder *recorder, struct series *series, const char *message)
{
    msec_t now = clock_wall();
    uint64_t hash = XXH3_64bits(message, strlen(message));
    if (now - series->last_at > SERIES_GAP)
        series->variants = 0;
    bool new_variant = series->variants == 0 || hash != series->message;
    if (new_variant && series->variants < COMBINE_FROM) {
        series->variants++;
        series->count = 0;
        series->event_id = recorder->last_id = MAX(recorder->last_id + 1, (uint64_t)now * 1000000);
    }
    series->message = hash;
    series->last_at = now;
    series->count++;

    if (series->paid_until - now > (BURST - 1) * REFILL)
        return false;
    series->paid_until = MAX(series->paid_until, now) + REFILL;
    return true;
}

void k8s_record(struct k8s_recorder *recorder, const json_t *about, bool warning,
                const char *reason, const char *message)
{
    struct series *series = use_series(recorder, str_or(json_str_at(about, "uid"), ""), reason);
    if (!occur(recorder, series, message) || json_array_size(recorder->queue) >= QUEUE_LIMIT)
        return;

    /* Only a short prefix of the name, which may be cut anywhere but after a dot or a dash. */
    const char *subject = str_or(json_str_at(about, "name"), "event");
    int length = (int)MIN(strlen(subject), 200);
    while (length > 1 && strchr(".-", subject[length - 1]))
        length--;
    AUTO_FREE char *name = xasprintf("%.*s.%" PRIx64, length, subject, series->event_id);
    json_t *event = k8s_object_new(&k8s_events, json_str_at(about, "namespace"), name);
    struct short_text now = timestamp_format(series->last_at);
    const char *prefix = series->variants >= COMBINE_FROM ? "(combined from similar events): " : "";
    json_object_update_new(
        event,
        json_pack("{s:o, s:s, s:s, s:o, s:i, s:s, s:s, s:{s:s}, s:s}", "involvedObject",
                  json_deep_copy(about), "type", warning ? "Warning" : "Normal", "reason", reason,
                  "message", json_message("%s%s", prefix, message), "count", (int)series->count,
                  "firstTimestamp", now.text, "lastTimestamp", now.text, "source", "component",
                  recorder->component, "reportingComponent", recorder->component));
    json_array_append_new(recorder->queue, event);
    if (json_array_size(recorder->queue) == 1)
        send_next(recorder);
}

void k8s_recorder_hold(struct k8s_recorder *recorder, bool held)
{
    recorder->held = held;
    k8s_cancel(TAKE(recorder->call));
    uv_timer_stop(recorder->timer);
    send_next(recorder);
}

bool k8s_recorder_is_idle(const struct k8s_recorder *recorder)
{
    return recorder->held || json_array_size(recorder->queue) == 0;
}

struct k8s_recorder *k8s_recorder_new(struct k8s_client *client, const char *component)
{
    struct k8s_recorder *recorder = xmalloc(sizeof *recorder);
    *recorder = (struct k8s_recorder){.client = client,
                                      .component = component,
                                      .queue = json_array(),
                                      .timer = timer_new(k8s_client_loop(client), recorder)};
    return recorder;
}

void k8s_recorder_free(struct k8s_recorder *recorder)
{
    if (!recorder)
        return;
    k8s_cancel(recorder->call);
    handle_free(recorder->timer);
    while (recorder->series)
        forget_series(recorder, recorder->series);
    json_decref(recorder->queue);
    free(recorder);
}
