#include "tests/model/trimtab.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cluster/interests.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/pass.h"
#include "tests/model/foresight.h"
#include "tests/model/numaflow.h"
#include "tests/model/oracle.h"
#include "tests/model/platform.h"

enum {
    RUNNERS = 4
};

struct runner {
    struct world *world;
    const char *key;
    struct pass *pass; /* NULL while it is idle */
};

struct trimtab {
    struct mishaps mishaps;
    struct trimtab_counts counts;
    int64_t life; /* what was sent to an earlier life is dropped */

    struct cluster *cluster; /* NULL while it is dead */
    struct queue *queue;
    struct runner runners[RUNNERS];
    msec_t delivered_at[STORE_COUNT]; /* a watch keeps its order */
    msec_t followed_at;               /* likewise, for all interests */
    bool polls;                       /* it gets no watch of Vertices */
    bool blind;                       /* it reaches no daemon */
    int64_t undelivered;
    msec_t turn_at;
    msec_t frozen_at, thaws_at;
    json_t *failing;   /* a set of the keys whose last pass has failed */
    msec_t late_since; /* while a late write lands: when it was sent */
};

static void take_turn(struct world *world, json_t *data);

static void turn_at(struct world *world, msec_t when)
{
    struct trimtab *trimtab = world->trimtab;
    if (trimtab->turn_at && trimtab->turn_at <= when)
        return;
    trimtab->turn_at = when;
    world_after(world, when - world->now, take_turn, NULL);
}

static bool is_for_this_life(const struct world *world, const json_t *data)
{
    return world->trimtab->cluster && json_int_at(data, "life") == world->trimtab->life;
}

/* Returns whether the process stands still, in which case `action` is put off. */
static bool is_put_off(struct world *world, void (*action)(struct world *, json_t *), json_t *data)
{
    msec_t thaws_at = world->trimtab->thaws_at;
    if (thaws_at > world->now)
        world_after(world, thaws_at - world->now, action, json_incref(data));
    return thaws_at > world->now;
}

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    struct world *world = context;
    queue_add(world->trimtab->queue, key, priority);
    turn_at(world, world->now);
}

static void on_event(void *context, const json_t *rollout, bool warning, const char *reason,
                     const char *message)
{
    struct world *world = ((struct runner *)context)->world;
    world->trimtab->counts.events++;
    world_count(world, reason);
    oracle_judge_event(world, rollout, reason, message);
    foresight_hear(world, rollout, reason, message);
    world_say(world, warning ? "Warning" : "Event", "%s %s: %s", k8s_name(rollout), reason,
              message);
}

/* The request travels as JSON, as it may outlive the pass that sent it. */
static json_t *pack_request(const struct trimtab *trimtab, int runner,
                            const struct k8s_request *request)
{
    AUTO_BUF struct buf path = {0};
    if (request->verb == K8S_CALL)
        k8s_request_path(request, &path);
    return json_pack("{s:s*, s:I, s:i, s:i, s:s, s:s*, s:s*, s:o*, s:b}", "path", path.data, "life",
                     (json_int_t)trimtab->life, "runner", runner, "verb", (int)request->verb,
                     "plural", request->resource->plural, "name", request->name, "selector",
                     request->selector, "body", json_deep_copy(request->body), "dryRun",
                     request->dry_run);
}

static int serve(struct world *world, const json_t *sent, struct buf *reply)
{
    struct k8s_request request = {(enum k8s_verb)json_int_at(sent, "verb"),
                                  &(struct k8s_resource){.plural = json_str_at(sent, "plural")},
                                  NAMESPACE,
                                  json_str_at(sent, "name"),
                                  json_str_at(sent, "selector"),
                                  json_at(sent, "body"),
                                  json_true_at(sent, "dryRun")};
    if (request.verb == K8S_CALL)
        return world->trimtab->blind
                   ? HTTP_NO_REPLY
                   : sim_serve_daemon(world->numaflow->sim, json_str_at(sent, "path"), world->now,
                                      reply);
    if (request.verb == K8S_DISCOVER) {
        platform_discover(request.name, reply);
        return HTTP_OK;
    }
    if (json_true_at(sent, "writes") && world_percent(world, world->trimtab->mishaps.conflict))
        api_patch(world->api, "bystander", request.resource, request.name,
                  json_pack("{s:{s:{s:o}}}", "metadata", "annotations", "touched",
                            json_sprintf("%lld", (long long)world->now)));
    return api_serve(world->api, FIELD_MANAGER, &request, reply);
}

int trimtab_serve(struct world *world, const struct k8s_request *request, struct buf *reply)
{
    AUTO_JSON json_t *sent = pack_request(world->trimtab, 0, request);
    return serve(world, sent, reply);
}

static void land_late(struct world *world, json_t *sent)
{
    world->trimtab->late_since = json_int_at(sent, "sentAt");
    serve(world, sent, NULL);
    world->trimtab->late_since = 0;
}

msec_t trimtab_write_sent_at(const struct world *world)
{
    return world->trimtab->late_since ? world->trimtab->late_since : world->now;
}

static void send_next(struct runner *runner);

static void receive(struct world *world, json_t *sent)
{
    if (!is_for_this_life(world, sent) || is_put_off(world, receive, sent))
        return;
    struct runner *runner = &world->trimtab->runners[json_int_at(sent, "runner")];
    int status = (int)json_int_at(sent, "status");
    pass_reply(runner->pass, status, span_of(str_or(json_str_at(sent, "reply"), "")),
               http_succeeded(status) ? NULL : "a mishap");
    send_next(runner);
}

static bool befalls(struct world *world, uint32_t percent, const char *what, const json_t *sent)
{
    if (!world_percent(world, percent))
        return false;
    world_count(world, what);
    world_say(world, "network", "%s: %s %s %s", what,
              k8s_verb_name((enum k8s_verb)json_int_at(sent, "verb")), json_str_at(sent, "plural"),
              str_or(json_str_at(sent, "name"), ""));
    return true;
}

static void arrive(struct world *world, json_t *sent)
{
    const struct mishaps *mishaps = &world->trimtab->mishaps;
    bool writes = json_true_at(sent, "writes");
    AUTO_BUF struct buf reply = {0};
    int status = HTTP_NO_REPLY;
    if (befalls(world, mishaps->server_error, "server error", sent)) {
        status = HTTP_SERVER_ERROR;
    } else if (writes && befalls(world, mishaps->late_write, "late write", sent)) {
        json_put_at(sent, json_integer(world->now), "sentAt");
        world_after(world, world_between(world, 1, LAG_LIMIT), land_late, json_incref(sent));
    } else {
        status = serve(world, sent, &reply);
        if (befalls(world, mishaps->lost_reply, "lost reply", sent))
            status = HTTP_NO_REPLY;
        if (writes && is_for_this_life(world, sent) && befalls(world, mishaps->kill, "kill", sent))
            trimtab_kill(world,
                         world_between(world, 10, world_percent(world, 80) ? SECOND : MINUTE));
    }
    json_put_at(sent, json_integer(status), "status");
    json_put_at(sent, http_succeeded(status) ? json_string_nocheck(reply.data) : NULL, "reply");
    world_after(world, world_between(world, 1, 10), receive, json_incref(sent));
}

static void send_next(struct runner *runner)
{
    struct world *world = runner->world;
    struct trimtab *trimtab = world->trimtab;
    const struct k8s_request *request = pass_next(runner->pass, world->now);
    if (request) {
        json_t *sent = pack_request(runner->world->trimtab,
                                    (int)(runner - runner->world->trimtab->runners), request);
        json_put_at(sent, json_boolean(k8s_request_writes(request)), "writes");
        trimtab->counts.requests++;
        trimtab->counts.writes += k8s_request_writes(request);
        world_after(world, world_between(world, 1, 10), arrive, sent);
        return;
    }
    struct pass_result result = pass_result(runner->pass);
    json_put_at(trimtab->failing, result.problem ? json_true() : NULL, runner->key);
    if (result.problem) {
        world_say(world, FIELD_MANAGER, "%s will try again: %s", runner->key, result.problem);
        queue_retry(trimtab->queue, runner->key, world->now, result.wake_at);
    } else {
        world_require(world, !result.wake_at || result.wake_at > world->now,
                      "%s asks to be woken in the past", runner->key);
        queue_done(trimtab->queue, runner->key, result.wake_at);
    }
    pass_free(TAKE(runner->pass));
    turn_at(world, world->now + 1);
}

static void take_turn(struct world *world, json_t *data)
{
    (void)data;
    struct trimtab *trimtab = world->trimtab;
    if (trimtab->turn_at != world->now)
        return; /* overtaken by an earlier one */
    trimtab->turn_at = 0;
    for (size_t i = 0; i < RUNNERS && trimtab->cluster && trimtab->thaws_at <= world->now; i++) {
        struct runner *runner = &trimtab->runners[i];
        if (runner->pass)
            continue;
        const char *key = queue_take(trimtab->queue, world->now);
        if (!key) {
            if (queue_next_due(trimtab->queue))
                turn_at(world, queue_next_due(trimtab->queue));
            return;
        }
        *runner = (struct runner){world, key, pass_new(trimtab->cluster, key, on_event, runner)};
        send_next(runner);
    }
}

static bool is_watched(enum store store, const char *plural, const json_t *object)
{
    return streq(store_infos[store].resource->plural, plural) &&
           api_selects(store_infos[store].labels, object) &&
           (store != STORE_GLOBAL_CONFIG || streq(k8s_name(object), GLOBAL_CONFIG_NAME));
}

static bool is_of_interest(const struct interest *interest, const char *plural,
                           const json_t *object)
{
    return streq(interest->resource->plural, plural) && api_selects(interest->labels, object);
}

static void deliver(struct world *world, json_t *event)
{
    if (!is_for_this_life(world, event))
        return;
    const struct cluster *cluster = world->trimtab->cluster;
    struct span text = span_of(json_str_at(event, "text"));
    bool deleted = json_true_at(event, "deleted");
    world->trimtab->undelivered--;
    if (json_at(event, "store"))
        k8s_cache_event(cluster_cache(cluster, (enum store)json_int_at(event, "store")), text,
                        deleted);
    for (const struct interest *interest = cluster->interests; interest; interest = interest->next)
        if (streq(interest->resource->plural, json_str_at(event, "plural")) &&
            streq(interest->labels, json_str_at(event, "labels")) && interest->synced)
            k8s_cache_event(interest->cache, text, deleted);
}

/* Takes the reference to `event`. */
static void send_event(struct world *world, msec_t *when, json_t *event,
                       const struct api_change *change, bool deleted)
{
    struct trimtab *trimtab = world->trimtab;
    bool stale = world_percent(world, trimtab->mishaps.stale_view);
    msec_t lag = world_between(world, 1, stale ? LAG_LIMIT : 15);
    *when = MAX(*when, world->now + lag);
    trimtab->undelivered++;
    json_object_update_new(event, json_pack("{s:I, s:O, s:b}", "life", (json_int_t)trimtab->life,
                                            "text", change->text, "deleted", deleted));
    world_after(world, *when - world->now, deliver, event);
}

void trimtab_observe(struct world *world, const struct api_change *change)
{
    struct trimtab *trimtab = world->trimtab;
    if (!trimtab->cluster || api_is_hidden(world->api, change->plural, k8s_name(change->after)))
        return;
    for (enum store store = 0; store < STORE_COUNT; store++)
        if (is_watched(store, change->plural, change->after ? change->after : change->before))
            send_event(world, &trimtab->delivered_at[store],
                       json_pack("{s:i}", "store", (int)store), change, !change->after);
    for (const struct interest *it = trimtab->cluster->interests; it; it = it->next) {
        bool shown = change->after && is_of_interest(it, change->plural, change->after);
        if (it->synced &&
            (shown || (change->before && is_of_interest(it, change->plural, change->before))))
            send_event(world, &trimtab->followed_at,
                       json_pack("{s:s, s:s}", "plural", change->plural, "labels", it->labels),
                       change, !shown);
    }
}

static void list(struct world *world, struct k8s_cache *cache, const struct k8s_resource *resource,
                 const char *labels, const char *only)
{
    k8s_cache_list_begin(cache, NULL);
    JSON_EACH_MEMBER (name, object, api_all(world->api, resource)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, object);
        if (api_selects(labels, object) && (!only || streq(name, only)) &&
            !api_is_hidden(world->api, resource->plural, name))
            k8s_cache_list_item(cache, span_of_buf(&text));
    }
    AUTO_FREE char *version = xasprintf("%lld", (long long)api_version(world->api));
    k8s_cache_list_end(cache, NULL, version);
}

void trimtab_fill(struct world *world, struct cluster *cluster, enum store store)
{
    list(world, cluster_cache(cluster, store), store_infos[store].resource,
         store_infos[store].labels, store == STORE_GLOBAL_CONFIG ? GLOBAL_CONFIG_NAME : NULL);
}

static void sync_interests(struct world *world, json_t *data)
{
    (void)data;
    const struct trimtab *trimtab = world->trimtab;
    if (trimtab->followed_at >
        world->now) { /* events of an earlier watch must not follow the list */
        world_after(world, trimtab->followed_at - world->now + 1, sync_interests, NULL);
        return;
    }
    for (struct interest *it = trimtab->cluster ? trimtab->cluster->interests : NULL; it;
         it = it->next) {
        if (it->synced || (it->namespace && trimtab->polls))
            continue;
        list(world, it->cache, it->resource, it->labels, NULL);
        interest_set_synced(it);
    }
}

static void on_follow(void *context, struct interest *interest, bool wanted)
{
    struct world *world = context;
    (void)interest;
    if (wanted)
        world_after(world, world_between(world, 1, 200), sync_interests, NULL);
}

static void start(struct world *world, json_t *data)
{
    (void)data;
    struct trimtab *trimtab = world->trimtab;
    if (trimtab->cluster)
        return;
    world_say(world, FIELD_MANAGER, "starts");
    trimtab->life++;
    trimtab->undelivered = 0;
    json_object_clear(trimtab->failing);
    trimtab->queue = queue_new();
    trimtab->cluster = cluster_new(
        SYSTEM_NAMESPACE, (struct cluster_hooks){on_wake, .follow = on_follow, .context = world});
    for (enum store store = 0; store < STORE_COUNT; store++)
        trimtab_fill(world, trimtab->cluster, store);
}

static void stop(struct trimtab *trimtab)
{
    for (size_t i = 0; i < RUNNERS; i++)
        pass_free(TAKE(trimtab->runners[i].pass));
    cluster_free(TAKE(trimtab->cluster));
    queue_free(TAKE(trimtab->queue));
}

void trimtab_kill(struct world *world, msec_t downtime)
{
    stop(world->trimtab);
    world_after(world, downtime, start, NULL);
}

static void thaw(struct world *world, json_t *data)
{
    struct trimtab *trimtab = world->trimtab;
    turn_at(world, world->now);
    if (!is_for_this_life(world, data))
        return;
    sight_lose(&trimtab->cluster->sight, NULL, trimtab->frozen_at, world->now);
    cluster_wake_all(trimtab->cluster, NULL);
}

/* Its caches are fed meanwhile, as if it read all that has piled up before it planned again. */
void trimtab_freeze(struct world *world, msec_t duration)
{
    struct trimtab *trimtab = world->trimtab;
    if (trimtab->thaws_at > world->now)
        return;
    trimtab->frozen_at = world->now;
    trimtab->thaws_at = world->now + duration;
    world_after(world, duration, thaw, json_pack("{s:I}", "life", (json_int_t)trimtab->life));
}

bool trimtab_is_idle(const struct world *world)
{
    const struct trimtab *trimtab = world->trimtab;
    for (size_t i = 0; i < RUNNERS; i++)
        if (trimtab->runners[i].pass)
            return false;
    return trimtab->cluster && trimtab->undelivered == 0 && trimtab->thaws_at <= world->now &&
           json_object_size(trimtab->failing) == 0 && queue_ready_count(trimtab->queue, "") == 0;
}

struct trimtab *trimtab_new(struct world *world)
{
    world_after(world, 0, start, NULL);
    struct trimtab *trimtab = xcalloc(1, sizeof *trimtab);
    trimtab->failing = json_object();
    trimtab->polls = world_percent(world, 20);
    trimtab->blind = world_percent(world, 30);
    return trimtab;
}

void trimtab_free(struct world *world)
{
    stop(world->trimtab);
    json_decref(world->trimtab->failing);
    free(world->trimtab);
}

void trimtab_set_mishaps(struct world *world, struct mishaps mishaps)
{
    world->trimtab->mishaps = mishaps;
}

bool trimtab_is_at_rest(const struct world *world)
{
    return trimtab_is_idle(world) && !queue_next_due(world->trimtab->queue);
}

struct trimtab_counts trimtab_counts(const struct world *world)
{
    return world->trimtab->counts;
}

bool trimtab_is_blind(const struct world *world)
{
    return world->trimtab->blind;
}
