#include "rollout/cli/forecast.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/api.h"
#include "rollout/plan/pass.h"

static void on_configured(void *context, const json_t *config_map, const char *problem)
{
    (void)context;
    if (problem)
        complain("ConfigMap %s/%s is broken, so the defaults are assumed: %s",
                 k8s_namespace(config_map), k8s_name(config_map), problem);
}

struct forecaster forecaster_new(struct session *session)
{
    struct cluster_hooks hooks = {.configured = on_configured};
    return (struct forecaster){cluster_new(shared_flags.system_namespace, hooks), session,
                               json_object()};
}

void forecaster_free(struct forecaster *forecaster)
{
    cluster_free(forecaster->cluster);
    json_decref(forecaster->loaded);
}

/* Whoever may change a rollout need not be allowed to read Trimtab's ConfigMaps. */
static void load_config(struct forecaster *forecaster, enum store store, const char *namespace)
{
    struct error err;
    if (session_list(forecaster->session, forecaster->cluster, store, namespace, &err) < 0)
        complain("assuming the default configuration: %s", err.message);
}

static int load_namespace(struct forecaster *forecaster, const char *namespace, struct error *err)
{
    if (json_at(forecaster->loaded, namespace))
        return 0;
    for (enum store store = 0; store < STORE_STATEFUL_SETS; store++)
        if (session_list(forecaster->session, forecaster->cluster, store, namespace, err) < 0)
            return -1;
    if (json_object_size(forecaster->loaded) == 0) {
        load_config(forecaster, STORE_GLOBAL_CONFIG, shared_flags.system_namespace);
        load_config(forecaster, STORE_LABELLED_CONFIG, shared_flags.system_namespace);
    }
    load_config(forecaster, STORE_LABELLED_CONFIG, namespace);
    json_put_at(forecaster->loaded, json_true(), namespace);
    return 0;
}

static json_t *fetch(const struct forecaster *forecaster, enum store store, const char *namespace,
                     const char *name)
{
    struct span text = k8s_cache_get(cluster_cache(forecaster->cluster, store), namespace, name);
    return text.start ? json_parse(text, NULL) : NULL;
}

static void place(struct forecaster *forecaster, enum store store, const json_t *object)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    k8s_cache_event(cluster_cache(forecaster->cluster, store), span_of_buf(&text), false);
}

static void give_identity(struct forecaster *forecaster, json_t *object)
{
    json_t *version = json_sprintf("%lld", (long long)++forecaster->version);
    json_put_at(object, version, "metadata", "resourceVersion");
    json_put_at(object,
                json_sprintf("00000000-0000-0000-0000-%012lld", (long long)forecaster->version),
                "metadata", "uid");
    json_put_at(object, json_integer(1), "metadata", "generation");
}

static void place_running(struct forecaster *forecaster, enum store store, json_t *child)
{
    give_identity(forecaster, child);
    json_put_at(child, json_pack("{s:s, s:i}", "phase", "Running", "observedGeneration", 1),
                "status");
    place(forecaster, store, child);
}

/* Files need not hold the ISB that their pipelines name. */
static void assume_isb(struct forecaster *forecaster, const json_t *rollout)
{
    const char *namespace = k8s_namespace(rollout);
    const char *name = pipeline_isb_name(rollout_spec(PIPELINE_ROLLOUT, rollout));
    AUTO_JSON json_t *isb = k8s_object_new(&numaflow_isbs, namespace, name);
    k8s_set_annotation(
        isb, NUMAFLOW_INSTANCE,
        json_str_at(rollout_metadata(PIPELINE_ROLLOUT, rollout), "annotations", NUMAFLOW_INSTANCE));
    place_running(forecaster, STORE_ISBS, isb);
}

/* The made-up server stores whatever it is sent, and has nothing that is not cached. */
static void answer(struct forecaster *forecaster, struct pass *pass,
                   const struct k8s_request *request)
{
    AUTO_BUF struct buf body = {0};
    struct error err = {"not found"};
    int status = request->dry_run ? HTTP_OK : HTTP_NOT_FOUND;
    if (forecaster->session)
        status = session_send(forecaster->session, request, &body, &err);
    else if (request->dry_run)
        json_write(&body, request->body);
    pass_reply(pass, status, span_of_buf(&body), http_succeeded(status) ? NULL : err.message);
}

static json_t *preview(struct forecaster *forecaster, const struct rollout_kind *kind,
                       const json_t *rollout, struct error *err)
{
    place(forecaster, store_of_rollouts(kind), rollout);
    AUTO_FREE char *key = rollout_key_format(kind, k8s_namespace(rollout), k8s_name(rollout));
    struct pass *pass = pass_new_preview(forecaster->cluster, key);
    for (const struct k8s_request *request; (request = pass_next(pass, clock_wall()));)
        answer(forecaster, pass, request);

    struct pass_result result = pass_result(pass);
    const char *failure = json_str_at(result.preview, "failure");
    json_t *found = result.preview && !failure ? json_incref((json_t *)result.preview) : NULL;
    if (!found)
        error_set(err, "%s %s/%s: %s", kind->resource.kind, k8s_namespace(rollout),
                  k8s_name(rollout),
                  str_or(failure, str_or(result.problem, "it is being deleted")));
    pass_free(pass);
    return found;
}

/* What the server would hold after `kubectl apply`. Annotations that the file lacks stay. */
static json_t *as_applied(struct forecaster *forecaster, const json_t *stored,
                          const json_t *rollout)
{
    json_t *applied = json_deep_copy(stored ? stored : rollout);
    if (!stored) {
        give_identity(forecaster, applied);
        json_remove_at(applied, "status");
    }
    json_put_at(applied, json_deep_copy(json_at(rollout, "spec")), "spec");
    if (!forecaster->session)
        json_remove_at(applied, "metadata", "annotations");
    JSON_EACH_MEMBER (key, value, json_at(rollout, "metadata", "annotations"))
        k8s_set_annotation(applied, key, json_string_value(value));
    json_remove_at(applied, "status", "pendingChange");
    return applied;
}

json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err)
{
    const char *namespace = k8s_namespace(rollout);
    if (forecaster->session && load_namespace(forecaster, namespace, err) < 0)
        return NULL;
    if (!forecaster->session && kind->uses_isb)
        assume_isb(forecaster, rollout);
    AUTO_JSON json_t *stored =
        fetch(forecaster, store_of_rollouts(kind), namespace, k8s_name(rollout));
    AUTO_JSON json_t *applied = as_applied(forecaster, stored, rollout);
    json_t *found = preview(forecaster, kind, applied, err);
    if (found)
        json_put_at(found, json_incref(stored), "stored");
    return found;
}

int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err)
{
    AUTO_JSON json_t *found = forecast(forecaster, kind, rollout, err);
    if (!found)
        return -1;
    place_running(forecaster, store_of_children(kind), json_at(found, "created"));
    return 0;
}

int forecaster_configure(struct forecaster *forecaster, const json_t *config_map, struct error *err)
{
    struct config *config = &forecaster->cluster->config;
    const char *name = str_or(k8s_name(config_map), "");
    if (streq(name, GLOBAL_CONFIG_NAME))
        return config_load_global(config, config_map, err);
    bool rules = streq(k8s_label(config_map, LABEL_CONFIG), "usde-config");
    return config_load_labelled(config,
                                rules ? config->system_namespace : k8s_namespace(config_map), name,
                                config_map, err);
}
