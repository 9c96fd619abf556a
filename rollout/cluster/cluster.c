#include "rollout/cluster/cluster.h"

#include "core/parse.h"
#include "core/text.h"

#include <stdio.h>

char *rollout_key_format(const struct rollout_kind *kind, const char *namespace, const char *name)
{
    return xasprintf("%s/%s/%s", namespace, name, kind->resource.plural);
}

bool rollout_key_parse(const char *text, struct rollout_key *ret)
{
    struct name plural;
    if (sscanf(text, "%253[^/]/%253[^/]/%253s", ret->namespace.text, ret->name.text, plural.text) !=
        3)
        return false;
    for (ret->kind = rollout_kinds; ret->kind < rollout_kinds + KEYED_KIND_COUNT; ret->kind++)
        if (streq(plural.text, ret->kind->resource.plural))
            return true;
    return false;
}

struct rollout_title rollout_key_title(const struct rollout_key *key)
{
    struct rollout_title title;
    snprintf(title.text, sizeof title.text, "%s %s/%s", key->kind->resource.kind,
             key->namespace.text, key->name.text);
    return title;
}

static void configure(struct cluster *cluster, enum store store, const struct k8s_change *change)
{
    AUTO_JSON json_t *config_map = change->after.start ? json_parse(change->after, NULL) : NULL;
    struct config *config = &cluster->config;
    struct error err;
    int result =
        store == STORE_GLOBAL_CONFIG
            ? config_load_global(config, config_map, &err)
            : config_load_labelled(config, change->namespace, change->name, config_map, &err);
    bool unread = result < 0 && config_is_unread(config, config_map);
    const char *outcome = unread ? "Changes above direct that it governs wait until it is mended"
                                 : "The last good values stay in force";
    AUTO_FREE char *problem =
        result == 0 ? NULL
                    : xasprintf("%s%s %s", err.message, str_ends(err.message, "?") ? "" : ".",
                                result < 0 ? outcome : "The rest of it is in force");
    if (cluster->hooks.configured)
        cluster->hooks.configured(cluster->hooks.context, config_map, problem);
    if (result >= 0 || unread)
        cluster_wake_all(
            cluster, streq(change->namespace, config->system_namespace) ? NULL : change->namespace);
}

static void on_change(void *context, const struct k8s_change *change)
{
    struct cluster_store *changed = context;
    struct cluster *cluster = changed->cluster;
    enum store store = (enum store)(changed - cluster->stores);
    if (store_infos[store].resource == &k8s_config_maps) {
        configure(cluster, store, change);
        return;
    }
    cluster_enrol(cluster, store, change);
    cluster_wake(cluster, store, change);
}

struct cluster *cluster_new(const char *system_namespace, struct cluster_hooks hooks)
{
    struct cluster *cluster = xcalloc(1, sizeof *cluster);
    cluster->hooks = hooks;
    cluster->memo = memo_new();
    config_init(&cluster->config, system_namespace);
    for (size_t i = 0; i < STORE_COUNT; i++) {
        struct k8s_cache_hooks cache_hooks = {store_infos[i].trim, store_infos[i].index, on_change,
                                              &cluster->stores[i]};
        cluster->stores[i] = (struct cluster_store){cluster, k8s_cache_new(cache_hooks)};
    }
    return cluster;
}

void interest_free(struct interest *interest)
{
    k8s_cache_free(interest->cache);
    json_decref(interest->holders);
    free(interest->namespace);
    free(interest->labels);
    free(interest);
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    for (size_t i = 0; i < STORE_COUNT; i++)
        k8s_cache_free(cluster->stores[i].cache);
    for (struct interest *next; cluster->interests; cluster->interests = next) {
        next = cluster->interests->next;
        interest_free(cluster->interests);
    }
    roster_free(&cluster->roster);
    k8s_discovery_free(cluster->discovery);
    sight_free(cluster->sight);
    memo_free(cluster->memo);
    config_free(&cluster->config);
    free(cluster);
}

struct k8s_cache *cluster_cache(const struct cluster *cluster, enum store store)
{
    return cluster->stores[store].cache;
}

struct k8s_cache *cluster_cache_of(const struct cluster *cluster,
                                   const struct k8s_resource *resource)
{
    for (size_t i = 0; i < STORE_COUNT; i++)
        if (store_infos[i].resource == resource && resource != &k8s_config_maps)
            return cluster->stores[i].cache;
    for (const struct interest *interest = cluster->interests; interest; interest = interest->next)
        if (interest->resource == resource && !interest->namespace)
            return interest->cache;
    return NULL;
}
