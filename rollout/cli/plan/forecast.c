#include "rollout/cli/plan/forecast.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/plan/assume.h"
#include "rollout/cli/plan/secrets.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/preview.h"
#include "rollout/record/status.h"

#include <string.h>

static void on_configured(void *context, const json_t *config_map, const char *problem)
{
    (void)context;
    if (problem)
        complain("ConfigMap %s/%s is broken, so the defaults are assumed: %s",
                 k8s_namespace(config_map), k8s_name(config_map), problem);
}

struct forecaster forecaster_new(struct session *session, bool show_env)
{
    struct cluster_hooks hooks = {.configured = on_configured};
    return (struct forecaster){cluster_new(shared_flags.system_namespace, hooks), session,
                               json_object(), .show_env = show_env};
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
    if (session_list(forecaster->session, forecaster->cluster, store, namespace, &err) == 0)
        return;
    if (!forecaster->lacks_config)
        complain("assuming the defaults for the ConfigMaps that cannot be read: %s", err.message);
    forecaster->lacks_config = true;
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

static struct span peek(const struct forecaster *forecaster, enum store store,
                        const char *namespace, const char *name)
{
    return k8s_cache_get(cluster_cache(forecaster->cluster, store), namespace, name);
}

static json_t *fetch(const struct forecaster *forecaster, enum store store, const char *namespace,
                     const char *name)
{
    struct span text = peek(forecaster, store, namespace, name);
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

/* Files need not hold the ISB that their pipelines name. To place one visits all of its pipelines,
 * so that is not done again for each. */
static void assume_isb(struct forecaster *forecaster, const json_t *rollout)
{
    const char *namespace = k8s_namespace(rollout);
    const char *name = pipeline_isb_name(rollout_spec(PIPELINE_ROLLOUT, rollout));
    const char *instance =
        json_str_at(rollout_metadata(PIPELINE_ROLLOUT, rollout), "annotations", NUMAFLOW_INSTANCE);
    struct span assumed = peek(forecaster, STORE_ISBS, namespace, name);
    struct name its_instance =
        name_of(scan_at(assumed, "metadata", "annotations", NUMAFLOW_INSTANCE));
    if (peek(forecaster, STORE_ISB_ROLLOUTS, namespace, name).start ||
        scan_at(assumed, "spec").start ||
        (assumed.start && streq(its_instance.text, str_or(instance, ""))))
        return;
    AUTO_JSON json_t *isb = k8s_object_new(&numaflow_isbs, namespace, name);
    k8s_set_annotation(isb, NUMAFLOW_INSTANCE, instance);
    place_running(forecaster, STORE_ISBS, isb);
}

/* All that is known of an assumed ISB's spec is what a rollout that adopts it says. */
static void assume_adoptee_is_as_declared(struct forecaster *forecaster, const json_t *rollout)
{
    AUTO_JSON json_t *isb = fetch(forecaster, STORE_ISBS, k8s_namespace(rollout),
                                  k8s_annotation(rollout, ANNOTATION_ADOPT));
    if (!isb || json_at(isb, "spec"))
        return;
    json_put_at(isb, json_deep_copy(rollout_spec(ISB_ROLLOUT, rollout)), "spec");
    place_running(forecaster, STORE_ISBS, isb);
}

/* Admission webhooks answer 403 too, but only the authorizer names the user. */
static bool is_unauthorized(int status, const char *problem)
{
    return status == HTTP_FORBIDDEN && strstr(problem, " is forbidden: User \"");
}

/* Returns whether the plan can do without the answer to a request that the user may not make. */
static bool excuse(struct forecaster *forecaster, const struct k8s_request *request,
                   const char *problem)
{
    if (request->dry_run && !forecaster->lacks_dry_runs)
        complain("planning without dry runs, so the server's defaults may show as changes and "
                 "its refusals are not foreseen: %s",
                 problem);
    bool reads_rider =
        !request->dry_run && !cluster_cache_of(forecaster->cluster, request->resource);
    if (reads_rider && !forecaster->lacks_riders)
        complain("assuming that the riders which cannot be read are as last declared: %s", problem);
    forecaster->lacks_dry_runs |= request->dry_run;
    forecaster->lacks_riders |= reads_rider;
    return request->dry_run || reads_rider;
}

static bool has_secrets(const struct forecaster *forecaster, const struct proposal *proposal)
{
    return !forecaster->show_env &&
           (secrets_within(proposal->stored) || secrets_within(proposal->applied));
}

/* A refusal can quote a spec in any spelling, so its words cannot be masked, only withheld. */
static void answer(struct forecaster *forecaster, const struct proposal *proposal,
                   struct pass *pass, const struct k8s_request *request)
{
    AUTO_BUF struct buf body = {0};
    struct error err = {0};
    int status = session_send(forecaster->session, request, &body, &err);
    bool is_optional = request->verb == K8S_CALL; /* few users may reach a daemon */
    if (!is_optional && is_unauthorized(status, err.message) &&
        excuse(forecaster, request, err.message)) {
        assume_answer(proposal, pass, request);
        return;
    }
    bool refused = status != HTTP_NO_REPLY && !http_succeeded(status);
    if (refused && request->dry_run && has_secrets(forecaster, proposal))
        error_set(&err, "status %d; its words may quote env values, so they need --show-env",
                  status);
    pass_reply(pass, status, span_of_buf(&body), http_succeeded(status) ? NULL : err.message);
}

static void assume_missing_config(struct forecaster *forecaster, const struct proposal *proposal)
{
    struct config *config = &forecaster->cluster->config;
    if (forecaster->session ? forecaster->lacks_config : !forecaster->has_global_config)
        assume_riders_are_permitted(proposal, config);
    if (!forecaster->session || forecaster->lacks_config)
        assume_version_is_defined(proposal, config);
}

static json_t *preview(struct forecaster *forecaster, const struct proposal *proposal,
                       struct error *err)
{
    const struct rollout_kind *kind = proposal->kind;
    const json_t *rollout = proposal->applied;
    assume_missing_config(forecaster, proposal);
    place(forecaster, store_of_rollouts(kind), rollout);
    AUTO_FREE char *key = rollout_key_format(kind, k8s_namespace(rollout), k8s_name(rollout));
    struct pass *pass = pass_new_preview(forecaster->cluster, key);
    for (const struct k8s_request *request; (request = pass_next(pass, clock_wall()));) {
        if (forecaster->session)
            answer(forecaster, proposal, pass, request);
        else
            assume_answer(proposal, pass, request);
    }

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

/* `kubectl apply` removes an annotation only if an earlier apply set it. The cache lacks the record
 * of that. */
static bool was_declared(const struct forecaster *forecaster, const struct rollout_kind *kind,
                         const json_t *stored, const char *annotation)
{
    if (!forecaster->session)
        return true;
    AUTO_BUF struct buf body = {0};
    struct k8s_request request = {K8S_GET, &kind->resource, k8s_namespace(stored),
                                  k8s_name(stored)};
    session_send(forecaster->session, &request, &body, &(struct error){0});
    AUTO_JSON json_t *whole = json_parse(span_of_buf(&body), NULL);
    const char *record = str_or(k8s_annotation(whole, LAST_APPLIED), "{}");
    return scan_at(span_of(record), "metadata", "annotations", annotation).start != NULL;
}

static void put_status(json_t *rollout, const struct status *status)
{
    json_put_at(rollout, status_write(status), "status");
}

/* What the server would hold after `kubectl apply`, as far as the planner reads it. */
static json_t *as_applied(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const json_t *stored, const json_t *rollout)
{
    json_t *applied = json_copy((json_t *)(stored ? stored : rollout));
    json_put_at(applied, json_deep_copy(json_at(applied, "metadata")), "metadata");
    struct status status = status_read(kind, stored);
    status.promoted.change = (struct change_record){0};
    put_status(applied, &status);
    json_put_at(applied, json_incref(json_at(rollout, "spec")), "spec");
    if (!stored)
        give_identity(forecaster, applied);
    for (const char *const *key =
             JSON_PATH(ANNOTATION_SUSPEND, ANNOTATION_ALLOW_LOSS, ANNOTATION_ADOPT);
         *key; key++) {
        const char *value = k8s_annotation(rollout, *key);
        if (value || (k8s_annotation(stored, *key) && was_declared(forecaster, kind, stored, *key)))
            k8s_set_annotation(applied, *key, value);
    }
    return applied;
}

/* So that later rollouts find it taken, and pipelines find their ISB. */
static void take_adoptee(struct forecaster *forecaster, const struct rollout_kind *kind,
                         json_t *rollout, const json_t *child)
{
    struct status status = status_read(kind, rollout);
    status.promoted.record = (struct child_record){.name = k8s_name(child), .uid = k8s_uid(child)};
    put_status(rollout, &status);
    place(forecaster, store_of_rollouts(kind), rollout);
}

static json_t *look_ahead(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const json_t *rollout, struct error *err)
{
    const char *namespace = k8s_namespace(rollout);
    if (forecaster->session && load_namespace(forecaster, namespace, err) < 0)
        return NULL;
    if (!forecaster->session && kind->uses_isb)
        assume_isb(forecaster, rollout);
    if (!forecaster->session && kind->hosts_buffers)
        assume_adoptee_is_as_declared(forecaster, rollout);
    AUTO_JSON json_t *stored =
        fetch(forecaster, store_of_rollouts(kind), namespace, k8s_name(rollout));
    AUTO_JSON json_t *applied = as_applied(forecaster, kind, stored, rollout);
    json_t *found = preview(forecaster, &(struct proposal){kind, stored, applied}, err);
    if (found) {
        if (json_at(found, "adopted"))
            take_adoptee(forecaster, kind, applied, json_at(found, "adopted"));
        json_put_at(found, TAKE(stored), "stored");
        json_put_at(found, TAKE(applied), "applied");
    }
    return found;
}

static void begin_isb_trial(struct forecaster *forecaster, json_t *rollout, json_t *trial)
{
    put_status(rollout, &(struct status){
                            .kind = ISB_ROLLOUT,
                            .in_progress = IN_PROGRESS_TRIAL,
                            .promoted.record = status_read(ISB_ROLLOUT, rollout).promoted.record,
                            .trial.name = k8s_name(trial),
                            .progressive.trial.name = k8s_name(trial),
                        });
    place_running(forecaster, STORE_ISBS, trial);
    place(forecaster, STORE_ISB_ROLLOUTS, rollout);
}

/* Takes the first step of a platform's change, which is what its pipelines would see of it. */
static void begin_platform_change(struct forecaster *forecaster, const struct rollout_kind *kind,
                                  json_t *found)
{
    json_t *created = json_at(found, "created");
    json_t *rollout = json_at(found, "applied");
    if (created) {
        give_identity(forecaster, created);
        place(forecaster, store_of_children(kind), created);
    } else if (json_at(found, "tried")) {
        begin_isb_trial(forecaster, rollout, json_at(found, "tried"));
    } else if (json_at(found, "pausedPipelines")) {
        struct status status = status_read(kind, rollout);
        status.in_progress = IN_PROGRESS_DRAIN;
        status.upgrade = (struct upgrade_record){.step = UPGRADE_PAUSING, .request = "forecast"};
        status.promoted.change.class = change_class_parse(json_str_at(found, "class"));
        put_status(rollout, &status);
        place(forecaster, store_of_rollouts(kind), rollout);
    }
}

json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err)
{
    json_t *found = look_ahead(forecaster, kind, rollout, err);
    if (found && kind->platform)
        begin_platform_change(forecaster, kind, found);
    return found;
}

json_t *forecast_deletion(const struct forecaster *forecaster, const struct rollout_kind *kind,
                          const json_t *rollout)
{
    const char *namespace = k8s_namespace(rollout);
    AUTO_JSON json_t *deployed =
        fetch(forecaster, store_of_rollouts(kind), namespace, k8s_name(rollout));
    AUTO_JSON json_t *child = fetch(forecaster, store_of_children(kind), namespace,
                                    assume_child_name(kind, deployed ? deployed : rollout).text);
    json_t *buffers = json_array();
    preview_lost_buffers(child, NULL, buffers);
    return buffers;
}

int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err)
{
    /* Its riders were made under the old config, which is not known, so they are not planned. */
    json_t *riders = json_at(rollout, "spec", "riders");
    AUTO_JSON json_t *alone = riders ? json_deep_copy(rollout) : json_incref((json_t *)rollout);
    json_remove_at(alone, "spec", "riders");
    AUTO_JSON json_t *found = look_ahead(forecaster, kind, alone, err);
    if (!found)
        return -1;
    if (riders) {
        json_t *stored = json_at(found, "applied");
        json_put_at(stored, json_incref(riders), "spec", "riders");
        AUTO_JSON json_t *inventory = assume_inventory(kind, stored);
        struct status status = status_read(kind, stored);
        status.promoted.riders = inventory;
        put_status(stored, &status);
        place(forecaster, store_of_rollouts(kind), stored);
    }
    /* That a file says Paused does not mean that the pipeline has never run. */
    json_t *child = json_at(found, "created");
    if (!child)
        return 0; /* it has adopted one */
    if (kind->uses_isb)
        k8s_set_annotation(child, ANNOTATION_REQUIRES_DRAIN, "true");
    place_running(forecaster, store_of_children(kind), child);
    return 0;
}

void forecaster_run_plain(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *object)
{
    if (k8s_is_dns_name(k8s_name(object)) && json_is_object(json_at(object, "spec")))
        place_running(forecaster, store_of_children(kind), object);
}

int forecaster_configure(struct forecaster *forecaster, const json_t *config_map, struct error *err)
{
    struct config *config = &forecaster->cluster->config;
    const char *name = str_or(k8s_name(config_map), "");
    if (streq(name, GLOBAL_CONFIG_NAME)) {
        forecaster->has_global_config = true;
        return config_load_global(config, config_map, err);
    }
    bool rules = streq(k8s_label(config_map, LABEL_CONFIG), "usde-config");
    return config_load_labelled(config,
                                rules ? config->system_namespace : k8s_namespace(config_map), name,
                                config_map, err);
}
