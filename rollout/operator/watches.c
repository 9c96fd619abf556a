#include "rollout/operator/watches.h"

#include "core/table.h"
#include "core/text.h"
#include "k8s/watch.h"

struct feed {
    enum store store;
    const char *namespace;
    struct k8s_watch *watch;
    struct feed *next;
};

struct watches {
    struct k8s_client *client;
    struct cluster *cluster;
    msec_t silence;
    void (*synced)(void *context); /* NULL once it has been called */
    void *context;
    struct feed *feeds;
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
    *watches = (struct watches){client, cluster, silence, synced, context};
    for (enum store store = 0; store < STORE_COUNT; store++) {
        for (size_t i = 0; i < MAX(namespaces->count, 1) && store != STORE_GLOBAL_CONFIG; i++)
            add_feed(watches, store, namespaces->count > 0 ? namespaces->items[i] : NULL);
        if (store_infos[store].resource == &k8s_config_maps)
            add_feed(watches, store, cluster->config.system_namespace);
    }
    return watches;
}

void watches_free(struct watches *watches)
{
    if (!watches)
        return;
    struct feed *feed;
    struct feed *next;
    LL_FOREACH_SAFE (watches->feeds, feed, next) {
        k8s_watch_free(feed->watch);
        free(feed);
    }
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
