#include "rollout/cli/plan/forecaster.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"
#include "rollout/cli/terminal.h"

static void on_configured(void *context, const json_t *config_map, const char *problem)
{
    (void)context;
    if (problem)
        complain("ConfigMap %s/%s in the cluster is not sound: %s", k8s_namespace(config_map),
                 k8s_name(config_map), problem);
}

struct forecaster forecaster_new(const struct forecast_source *source, const char *system_namespace,
                                 msec_t now)
{
    struct cluster_hooks hooks = {.configured = on_configured};
    return (struct forecaster){cluster_new(system_namespace, hooks), source, json_object(),
                               .now = now};
}

void forecaster_free(struct forecaster *forecaster)
{
    cluster_free(forecaster->cluster);
    json_decref(forecaster->loaded);
}

/* Whoever may change a rollout need not be allowed to read Trimtab's ConfigMaps or the policies. */
static void load_if_allowed(struct forecaster *forecaster, enum store store, const char *namespace)
{
    const struct forecast_source *source = forecaster->source;
    bool are_policies = store == STORE_POLICIES;
    bool *has_told = are_policies ? &forecaster->lacks_policies : &forecaster->lacks_config;
    struct error err;
    if (source->list(source->context, forecaster->cluster, store, namespace, &err) == 0 ||
        *has_told)
        return;
    complain("%s that cannot be read: %s",
             are_policies ? "planning without the RolloutPolicies"
                          : "assuming the defaults for the ConfigMaps",
             err.message);
    *has_told = true;
}

/* Each is read once, or it would undo what the files say. */
static void load_configs(struct forecaster *forecaster, const char *namespace)
{
    const char *system = forecaster->cluster->config.system_namespace;
    if (json_at(forecaster->loaded, "config", namespace))
        return;
    json_put_at(forecaster->loaded, json_true(), "config", namespace);
    if (streq(namespace, system))
        load_if_allowed(forecaster, STORE_GLOBAL_CONFIG, system);
    else
        load_configs(forecaster, system);
    load_if_allowed(forecaster, STORE_LABELLED_CONFIG, namespace);
    load_if_allowed(forecaster, STORE_POLICIES, namespace);
}

int forecaster_load(struct forecaster *forecaster, const char *namespace, struct error *err)
{
    const struct forecast_source *source = forecaster->source;
    if (!source || json_at(forecaster->loaded, "objects", namespace))
        return 0;
    for (enum store store = 0; store < STORE_POLICIES; store++)
        if (source->list(source->context, forecaster->cluster, store, namespace, err) < 0)
            return -1;
    load_configs(forecaster, namespace);
    json_put_at(forecaster->loaded, json_true(), "objects", namespace);
    return 0;
}

struct span forecaster_peek(const struct forecaster *forecaster, enum store store,
                            const char *namespace, const char *name)
{
    return k8s_cache_get(cluster_cache(forecaster->cluster, store), namespace, name);
}

json_t *forecaster_fetch(const struct forecaster *forecaster, enum store store,
                         const char *namespace, const char *name)
{
    struct span text = forecaster_peek(forecaster, store, namespace, name);
    return text.start ? json_parse(text, NULL) : NULL;
}

void forecaster_place(struct forecaster *forecaster, enum store store, const json_t *object)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    k8s_cache_event(cluster_cache(forecaster->cluster, store), span_of_buf(&text), false);
}

void forecaster_identify(struct forecaster *forecaster, json_t *object)
{
    json_t *version = json_sprintf("%lld", (long long)++forecaster->version);
    json_put_at(object, version, "metadata", "resourceVersion");
    json_put_at(object,
                json_sprintf("00000000-0000-0000-0000-%012lld", (long long)forecaster->version),
                "metadata", "uid");
    json_put_at(object, json_integer(1), "metadata", "generation");
}

void forecaster_place_running(struct forecaster *forecaster, enum store store, json_t *child)
{
    forecaster_identify(forecaster, child);
    json_put_at(child, json_pack("{s:s, s:i}", "phase", "Running", "observedGeneration", 1),
                "status");
    forecaster_place(forecaster, store, child);
}

void forecaster_forget(struct forecaster *forecaster, enum store store, const char *namespace,
                       const char *name)
{
    AUTO_JSON json_t *object = forecaster_fetch(forecaster, store, namespace, name);
    if (!object)
        return;
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    k8s_cache_event(cluster_cache(forecaster->cluster, store), span_of_buf(&text), true);
}

json_t *forecaster_get(const struct forecaster *forecaster, const struct rollout_kind *kind,
                       const char *namespace, const char *name)
{
    return forecaster_fetch(forecaster, store_of_rollouts(kind), namespace, name);
}

static void collect_name(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    if (!scan_at(text, "metadata", "deletionTimestamp").start)
        json_array_append_new(names, json_string(name));
}

json_t *forecaster_names(struct forecaster *forecaster, const struct rollout_kind *kind,
                         const char *namespace, struct error *err)
{
    if (forecaster_load(forecaster, namespace, err) < 0)
        return NULL;
    json_t *names = json_array();
    k8s_cache_each(cluster_cache(forecaster->cluster, store_of_rollouts(kind)), namespace, NULL,
                   collect_name, names);
    json_sort_strings(names);
    return names;
}

void forecaster_run_plain(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *object)
{
    if (k8s_is_dns_name(k8s_name(object)) && json_is_object(json_at(object, "spec")))
        forecaster_place_running(forecaster, store_of_children(kind), object);
}

json_t *forecaster_configure(struct forecaster *forecaster, const json_t *config_map)
{
    struct config *config = &forecaster->cluster->config;
    const char *name = str_or(k8s_name(config_map), "");
    bool is_global = streq(name, GLOBAL_CONFIG_NAME);
    const char *namespace = config_map_is_cluster_wide(config_map) ? config->system_namespace
                                                                   : k8s_namespace(config_map);
    if (forecaster->source)
        load_configs(forecaster, namespace);
    forecaster->has_global_config |= is_global;
    if (is_global)
        config_load_global(config, config_map, &(struct error){0});
    else
        config_load_labelled(config, namespace, name, config_map, &(struct error){0});
    return forecaster_fetch(forecaster, is_global ? STORE_GLOBAL_CONFIG : STORE_LABELLED_CONFIG,
                            namespace, name);
}

json_t *forecaster_govern(struct forecaster *forecaster, const json_t *policy)
{
    if (forecaster->source)
        load_configs(forecaster, k8s_namespace(policy));
    json_t *live =
        forecaster_fetch(forecaster, STORE_POLICIES, k8s_namespace(policy), k8s_name(policy));
    AUTO_JSON json_t *applied = json_copy((json_t *)policy);
    json_put_at(applied, json_incref(json_at(live, "status")), "status");
    forecaster_place(forecaster, STORE_POLICIES, applied);
    return live;
}

void forecaster_count_in(struct forecaster *forecaster, const struct rollout_kind *kind,
                         struct span rollout)
{
    if (forecaster->cluster->roster.fleets)
        k8s_cache_event(cluster_cache(forecaster->cluster, store_of_rollouts(kind)), rollout,
                        false);
}
