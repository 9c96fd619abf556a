#include "rollout/operator/watches.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/table.h"
#include "core/text.h"
#include "k8s/watch.h"
#include "rollout/cluster/interests.h"

#define HEARTBEAT (SECOND / 2)

/* A shorter break is no more than a watch may lag at any time. */
#define BLINK (2 * SECOND)

/* No control plane is restored faster. */
#define LONG_PAUSE (10 * SECOND)

struct feed {
    enum store store;
    const char *namespace;
    struct k8s_watch *watch;
    struct interest *interest; /* in place of a store */
    struct watches *owner;
    struct feed *next;
};

struct watches {
    struct k8s_client *client;
    struct cluster *cluster;
    const struct string_list *namespaces;
    msec_t silence;
    void (*synced)(void *context); /* NULL once it has been called */
    void *context;
    struct feed *feeds, *interest_feeds;
    uv_timer_t *heart;
    msec_t beat_at;
    json_t *blind; /* since when, by the wall clock, for each namespace; "" stands for all */
};

static void on_interest_synced(void *context)
{
    const struct feed *synced = context;
    for (const struct feed *feed = synced->owner->interest_feeds; feed; feed = feed->next)
        if (feed->interest == synced->interest &&
            (!k8s_watch_is_synced(feed->watch) || k8s_watch_down_since(feed->watch)))
            return;
    interest_set_synced(synced->interest);
}

static bool is_down(const struct feed *feed)
{
    msec_t since = k8s_watch_down_since(feed->watch);
    return since && clock_steady() - since > BLINK;
}

static void go_blind(json_t *blind, const char *namespace, msec_t steady_since)
{
    const char *scope = str_or(namespace, "");
    json_int_t since = clock_wall() - (clock_steady() - steady_since);
    json_put_at(blind, json_integer(MIN(since, json_int_or(json_at(blind, scope), since))), scope);
}

static void follow_stores(struct watches *watches)
{
    struct cluster *cluster = watches->cluster;
    json_t *blind = json_object();
    for (const struct feed *feed = watches->feeds; feed; feed = feed->next)
        if (is_down(feed))
            go_blind(blind, feed->namespace, k8s_watch_down_since(feed->watch));
    JSON_EACH_MEMBER (scope, since, blind)
        sight_lose(&cluster->sight, str_or(scope, NULL), json_integer_value(since), 0);
    JSON_EACH_MEMBER (scope, since, watches->blind) {
        if (json_at(blind, scope))
            continue;
        sight_lose(&cluster->sight, str_or(scope, NULL), json_integer_value(since), clock_wall());
        cluster_wake_all(cluster, str_or(scope, NULL));
    }
    json_decref(watches->blind);
    watches->blind = blind;
}

static void follow_interests(const struct watches *watches)
{
    for (struct feed *feed = watches->interest_feeds; feed; feed = feed->next) {
        if (is_down(feed))
            interest_set_stale(feed->interest);
        else if (!feed->interest->synced)
            on_interest_synced(feed);
    }
}

static void list_again(const struct feed *feed)
{
    for (; feed; feed = feed->next)
        k8s_watch_list_again(feed->watch);
}

static void note_pause(struct watches *watches, msec_t length)
{
    log_warn("the process stood still for %s, which counts against no deadline",
             duration_format(length - length % SECOND).text);
    sight_lose(&watches->cluster->sight, NULL, clock_wall() - length, clock_wall());
    cluster_wake_all(watches->cluster, NULL);
    if (length < LONG_PAUSE)
        return;
    list_again(watches->feeds);
    list_again(watches->interest_feeds);
}

static void beat(uv_timer_t *heart)
{
    struct watches *watches = heart->data;
    msec_t since_last = clock_steady() - watches->beat_at;
    watches->beat_at = clock_steady();
    if (since_last > HEARTBEAT + BLINK)
        note_pause(watches, since_last);
    follow_stores(watches);
    follow_interests(watches);
    timer_after(heart, HEARTBEAT, beat);
}

static void on_synced(void *context)
{
    struct watches *watches = context;
    for (const struct feed *feed = watches->feeds; feed; feed = feed->next)
        if (!k8s_watch_is_synced(feed->watch))
            return;
    void (*synced)(void *) = watches->synced;
    watches->synced = NULL;
    if (synced)
        synced(watches->context);
}

static void add_feed(struct watches *watches, enum store store, const char *namespace)
{
    for (const struct feed *feed = watches->feeds; feed; feed = feed->next)
        if (feed->store == store && (!feed->namespace || streq(feed->namespace, namespace)))
            return;
    const struct store_info *info = &store_infos[store];
    struct k8s_watch_options options = {
        .resource = info->resource,
        .namespace = namespace,
        .labels = info->labels,
        .fields = info->fields,
        .if_missing = info->if_missing,
        .is_optional = info->is_optional,
        .silence = watches->silence,
        .cache = cluster_cache(watches->cluster, store),
        .synced = on_synced,
        .context = watches,
    };
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){store, namespace, k8s_watch_start(watches->client, options)};
    LL_APPEND(watches->feeds, feed);
}

struct watches *watches_start(struct k8s_client *client, struct cluster *cluster,
                              const struct string_list *namespaces, msec_t silence,
                              void (*synced)(void *context), void *context)
{
    struct watches *watches = xmalloc(sizeof *watches);
    *watches = (struct watches){client, cluster, namespaces, silence, synced, context};
    for (enum store store = 0; store < STORE_COUNT; store++) {
        for (size_t i = 0; i < MAX(namespaces->count, 1) && store != STORE_GLOBAL_CONFIG; i++)
            add_feed(watches, store, namespaces->count > 0 ? namespaces->items[i] : NULL);
        if (store_infos[store].resource == &k8s_config_maps)
            add_feed(watches, store, cluster->config.system_namespace);
    }
    watches->heart = timer_new(k8s_client_loop(client), watches);
    watches->beat_at = clock_steady();
    timer_after(watches->heart, HEARTBEAT, beat);
    return watches;
}

static void add_interest_feed(struct watches *watches, struct interest *interest,
                              const char *namespace)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){.namespace = namespace, .interest = interest, .owner = watches};
    struct k8s_watch_options options = {
        .resource = interest->resource,
        .namespace = namespace,
        .labels = interest->labels,
        .silence = watches->silence,
        .cache = interest->cache,
        .synced = on_interest_synced,
        .context = feed,
    };
    feed->watch = k8s_watch_start(watches->client, options);
    LL_PREPEND(watches->interest_feeds, feed);
}

/* Those of one interest, or all. */
static void free_feeds(struct feed **place, const struct interest *interest)
{
    while (*place) {
        struct feed *feed = *place;
        if (interest && feed->interest != interest) {
            place = &feed->next;
            continue;
        }
        *place = feed->next;
        k8s_watch_free(feed->watch);
        free(feed);
    }
}

void watches_follow(struct watches *watches, struct interest *interest, bool wanted)
{
    const struct string_list *namespaces = watches->namespaces;
    if (!wanted)
        free_feeds(&watches->interest_feeds, interest);
    else if (interest->namespace || interest->resource->cluster_scoped || namespaces->count == 0)
        add_interest_feed(watches, interest, interest->namespace);
    else
        for (size_t i = 0; i < namespaces->count; i++)
            add_interest_feed(watches, interest, namespaces->items[i]);
}

void watches_free(struct watches *watches)
{
    if (!watches)
        return;
    free_feeds(&watches->feeds, NULL);
    free_feeds(&watches->interest_feeds, NULL);
    handle_free(watches->heart);
    json_decref(watches->blind);
    free(watches);
}

void watches_describe_missing(const struct watches *watches, struct buf *out)
{
    for (const struct feed *feed = watches->feeds; feed; feed = feed->next)
        if (!k8s_watch_is_synced(feed->watch))
            buf_printf(out, "waiting for a list of %s%s%s\n",
                       store_infos[feed->store].resource->plural, feed->namespace ? " in " : "",
                       str_or(feed->namespace, ""));
}
