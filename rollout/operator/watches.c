#include "rollout/operator/watches.h"

#include "core/table.h"
#include "core/text.h"
#include "k8s/watch.h"
#include "rollout/cluster/interests.h"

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
};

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
    return watches;
}

static void on_interest_synced(void *context)
{
    const struct feed *synced = context;
    for (const struct feed *feed = synced->owner->interest_feeds; feed; feed = feed->next)
        if (feed->interest == synced->interest && !k8s_watch_is_synced(feed->watch))
            return;
    interest_set_synced(synced->interest);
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
    else if (interest->namespace || namespaces->count == 0)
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
