#include "rollout/cli/plan/forecast.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/config_read.h"
#include "rollout/api/declared.h"
#include "rollout/api/names.h"
#include "rollout/cli/plan/assume.h"
#include "rollout/cli/plan/secrets.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/record/conditions.h"
#include "rollout/record/status.h"

#include <string.h>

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

/* Whoever may change a rollout need not be allowed to read Trimtab's ConfigMaps. */
static void load_config(struct forecaster *forecaster, enum store store, const char *namespace)
{
    struct error err;
    if (forecaster->source->list(forecaster->source->context, forecaster->cluster, store, namespace,
                                 &err) == 0)
        return;
    if (!forecaster->lacks_config)
        complain("assuming the defaults for the ConfigMaps that cannot be read: %s", err.message);
    forecaster->lacks_config = true;
}

static void load_policies(struct forecaster *forecaster, const char *namespace)
{
    struct error err;
    if (forecaster->source->list(forecaster->source->context, forecaster->cluster, STORE_POLICIES,
                                 namespace, &err) == 0)
        return;
    if (!forecaster->lacks_policies)
        complain("planning without the RolloutPolicies that cannot be read: %s", err.message);
    forecaster->lacks_policies = true;
}

/* Each is read once, or it would undo what the files say. */
static void load_configs(struct forecaster *forecaster, const char *namespace)
{
    const char *system = forecaster->cluster->config.system_namespace;
    if (json_at(forecaster->loaded, "config", namespace))
        return;
    json_put_at(forecaster->loaded, json_true(), "config", namespace);
    if (streq(namespace, system))
        load_config(forecaster, STORE_GLOBAL_CONFIG, system);
    else
        load_configs(forecaster, system);
    load_config(forecaster, STORE_LABELLED_CONFIG, namespace);
    load_policies(forecaster, namespace);
}

static int load_namespace(struct forecaster *forecaster, const char *namespace, struct error *err)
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
    int status = forecaster->source->send(forecaster->source->context, request, &body, &err);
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
    if (!forecaster->has_global_config && (!forecaster->source || forecaster->lacks_config))
        assume_riders_are_permitted(proposal, config);
    if (!forecaster->source || forecaster->lacks_config)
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
    for (const struct k8s_request *request; (request = pass_next(pass, forecaster->now));) {
        if (forecaster->source)
            answer(forecaster, proposal, pass, request);
        else
            assume_answer(proposal, pass, request);
    }

    struct pass_result result = pass_result(pass);
    const char *failure = json_str_at(result.preview, "failure");
    json_t *found = result.preview && !failure ? json_incref((json_t *)result.preview) : NULL;
    if (!found)
        error_set(err, "%s %s/%s: %s", kind->resource.kind, k8s_namespace(rollout),
                  k8s_name(rollout), str_or(failure, str_or(result.problem, "it is gone")));
    pass_free(pass);
    return found;
}

/* `kubectl apply` removes an annotation only if an earlier apply set it. The cache lacks the record
 * of that. */
static bool was_declared(const struct forecaster *forecaster, const struct rollout_kind *kind,
                         const json_t *stored, const char *annotation)
{
    if (!forecaster->source)
        return true;
    AUTO_BUF struct buf body = {0};
    struct k8s_request request = {K8S_GET, &kind->resource, k8s_namespace(stored),
                                  k8s_name(stored)};
    forecaster->source->send(forecaster->source->context, &request, &body, &(struct error){0});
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
    json_remove_at(applied, ROLLOUT_DECLARED);
    /* They say which policies select it. On a cluster, others may have added some. */
    if (!forecaster->source)
        json_remove_at(applied, "metadata", "labels");
    JSON_EACH_MEMBER (key, value, json_at(rollout, "metadata", "labels"))
        k8s_set_label(applied, key, json_string_value(value));
    if (!stored)
        give_identity(forecaster, applied);
    else if (!json_same(json_at(stored, "spec"), json_at(rollout, "spec")))
        json_put_at(applied, json_integer(k8s_generation(stored) + 1), "metadata", "generation");
    for (const char *const *key =
             JSON_PATH(ANNOTATION_SUSPEND, ANNOTATION_ALLOW_LOSS, ANNOTATION_ADOPT,
                       ANNOTATION_APPROVE, ANNOTATION_RESTART);
         *key; key++) {
        const char *value = k8s_annotation(rollout, *key);
        if (value || (k8s_annotation(stored, *key) && was_declared(forecaster, kind, stored, *key)))
            k8s_set_annotation(applied, *key, value);
    }
    return applied;
}

/* So that later rollouts find it taken, and pipelines find their ISB. */
static void make_promoted(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *rollout, const json_t *child)
{
    struct status status = status_read(kind, rollout);
    status.promoted.record = (struct child_record){.name = k8s_name(child), .uid = k8s_uid(child)};
    put_status(rollout, &status);
    place(forecaster, store_of_rollouts(kind), rollout);
}

/* Whatever slips an old file has, they have reached its child. `warning` tells of them, or is NULL.
 */
static void mark_as_accepted(const struct rollout_kind *kind, json_t *rollout, const char *warning)
{
    AUTO_JSON json_t *conditions = json_array();
    condition_write(conditions, &(struct condition){NULL, CONDITION_DEPLOYED, "True", "Successful",
                                                    "", k8s_generation(rollout)});
    if (warning)
        condition_write(conditions,
                        &(struct condition){NULL, CONDITION_DOUBTFUL, "True", "Mistake", warning});
    struct status status = status_read(kind, rollout);
    status.conditions = conditions;
    put_status(rollout, &status);
}

enum age {
    IS_NEW,
    IS_OLD,
};

static json_t *look_ahead(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const json_t *rollout, enum age age, struct error *err)
{
    const char *namespace = k8s_namespace(rollout);
    if (load_namespace(forecaster, namespace, err) < 0)
        return NULL;
    if (!forecaster->source && kind->uses_isb)
        assume_isb(forecaster, rollout);
    if (!forecaster->source && kind->hosts_buffers)
        assume_adoptee_is_as_declared(forecaster, rollout);
    AUTO_JSON json_t *stored =
        fetch(forecaster, store_of_rollouts(kind), namespace, k8s_name(rollout));
    if (k8s_deleted_at(stored)) {
        error_set(err, "%s %s/%s: it is being deleted", kind->resource.kind, namespace,
                  k8s_name(rollout));
        return NULL;
    }
    AUTO_JSON json_t *applied = as_applied(forecaster, kind, stored, rollout);
    if (age == IS_OLD)
        mark_as_accepted(kind, applied, NULL);
    json_t *found = preview(forecaster, &(struct proposal){kind, stored, applied}, err);
    if (found) {
        if (json_at(found, "adopted"))
            make_promoted(forecaster, kind, applied, json_at(found, "adopted"));
        json_put_at(found, TAKE(stored), "stored");
        json_put_at(found, TAKE(applied), "applied");
    }
    return found;
}

static struct consent_record consent_in(const json_t *found)
{
    const json_t *consent = json_at(found, "consent");
    return (struct consent_record){consent, json_str_at(consent, "value"),
                                   json_at(consent, "covers")};
}

static void begin_isb_trial(struct forecaster *forecaster, const json_t *found)
{
    json_t *rollout = json_at(found, "applied");
    json_t *trial = json_at(found, "tried");
    put_status(rollout, &(struct status){
                            .kind = ISB_ROLLOUT,
                            .in_progress = IN_PROGRESS_TRIAL,
                            .promoted.record = status_read(ISB_ROLLOUT, rollout).promoted.record,
                            .trial.name = k8s_name(trial),
                            .progressive.trial.name = k8s_name(trial),
                            .spec_hash = json_str_at(found, "specHash"),
                            .consent = consent_in(found),
                        });
    place_running(forecaster, STORE_ISBS, trial);
    place(forecaster, STORE_ISB_ROLLOUTS, rollout);
}

static void begin_moves(struct forecaster *forecaster, const json_t *found)
{
    json_t *rollout = json_at(found, "applied");
    struct status status = status_read(ISB_ROLLOUT, rollout);
    status.spec_hash = json_str_at(found, "specHash");
    status.consent = consent_in(found);
    put_status(rollout, &status);
    place_running(forecaster, STORE_ISBS, json_at(found, "successor"));
    make_promoted(forecaster, ISB_ROLLOUT, rollout, json_at(found, "successor"));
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
        begin_isb_trial(forecaster, found);
    } else if (json_at(found, "successor")) {
        begin_moves(forecaster, found);
    } else if (json_at(found, "pausedPipelines")) {
        struct status status = status_read(kind, rollout);
        status.in_progress = IN_PROGRESS_DRAIN;
        status.spec_hash = json_str_at(found, "specHash");
        status.consent = consent_in(found);
        status.upgrade = (struct upgrade_record){.step = UPGRADE_PAUSING,
                                                 .request = "forecast",
                                                 .spares_pods = json_true_at(found, "sparesPods")};
        status.promoted.change.class = change_class_parse(json_str_at(found, "class"));
        put_status(rollout, &status);
        place(forecaster, store_of_rollouts(kind), rollout);
    }
}

json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err)
{
    json_t *found = look_ahead(forecaster, kind, rollout, IS_NEW, err);
    bool is_held = streq(json_str_at(found, "route"), "blocked") ||
                   rollout_is_suspended(json_at(found, "applied"), forecaster->now);
    if (found && kind->platform && !is_held)
        begin_platform_change(forecaster, kind, found);
    return found;
}

static void forget(struct forecaster *forecaster, enum store store, const char *namespace,
                   const char *name)
{
    AUTO_JSON json_t *object = fetch(forecaster, store, namespace, name);
    if (!object)
        return;
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    k8s_cache_event(cluster_cache(forecaster->cluster, store), span_of_buf(&text), true);
}

json_t *forecast_deletion(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const char *namespace, const char *name, struct error *err)
{
    AUTO_JSON json_t *stored = fetch(forecaster, store_of_rollouts(kind), namespace, name);
    AUTO_JSON json_t *deleted = json_deep_copy(stored);
    json_put_at(deleted, json_string(timestamp_format(forecaster->now).text), "metadata",
                "deletionTimestamp");
    json_put_at(deleted, json_pack("[s]", ROLLOUT_FINALIZER), "metadata", "finalizers");
    json_t *found = preview(forecaster, &(struct proposal){kind, stored, deleted}, err);
    if (!found)
        return NULL;
    json_put_at(found, json_incref(stored), "stored");
    if (streq(json_str_at(found, "route"), "blocked"))
        return found;
    JSON_EACH (child, json_at(found, "deletedChildren"))
        forget(forecaster, store_of_children(kind), namespace, json_string_value(child));
    forget(forecaster, store_of_rollouts(kind), namespace, name);
    return found;
}

json_t *forecaster_get(const struct forecaster *forecaster, const struct rollout_kind *kind,
                       const char *namespace, const char *name)
{
    return fetch(forecaster, store_of_rollouts(kind), namespace, name);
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
    if (load_namespace(forecaster, namespace, err) < 0)
        return NULL;
    json_t *names = json_array();
    k8s_cache_each(cluster_cache(forecaster->cluster, store_of_rollouts(kind)), namespace, NULL,
                   collect_name, names);
    json_sort_strings(names);
    return names;
}

int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err)
{
    /* Its riders were made under the old config, which is not known, so they are not planned. */
    json_t *riders = json_at(rollout, "spec", "riders");
    AUTO_JSON json_t *alone = riders ? json_deep_copy(rollout) : json_incref((json_t *)rollout);
    json_remove_at(alone, "spec", "riders");
    AUTO_JSON json_t *found = look_ahead(forecaster, kind, alone, IS_OLD, err);
    if (!found)
        return -1;
    json_t *stored = json_at(found, "applied");
    if (json_at(found, "warning")) {
        mark_as_accepted(kind, stored, json_str_at(found, "warning"));
        place(forecaster, store_of_rollouts(kind), stored);
    }
    if (riders) {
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

json_t *forecaster_configure(struct forecaster *forecaster, const json_t *config_map)
{
    struct config *config = &forecaster->cluster->config;
    const char *name = str_or(k8s_name(config_map), "");
    bool is_global = streq(name, GLOBAL_CONFIG_NAME);
    const char *namespace = is_global || streq(k8s_label(config_map, LABEL_CONFIG), CONFIG_RULES)
                                ? config->system_namespace
                                : k8s_namespace(config_map);
    if (forecaster->source)
        load_configs(forecaster, namespace);
    forecaster->has_global_config |= is_global;
    if (is_global)
        config_load_global(config, config_map, &(struct error){0});
    else
        config_load_labelled(config, namespace, name, config_map, &(struct error){0});
    return fetch(forecaster, is_global ? STORE_GLOBAL_CONFIG : STORE_LABELLED_CONFIG, namespace,
                 name);
}

json_t *forecaster_govern(struct forecaster *forecaster, const json_t *policy)
{
    if (forecaster->source)
        load_configs(forecaster, k8s_namespace(policy));
    json_t *live = fetch(forecaster, STORE_POLICIES, k8s_namespace(policy), k8s_name(policy));
    AUTO_JSON json_t *applied = json_copy((json_t *)policy);
    json_put_at(applied, json_incref(json_at(live, "status")), "status");
    place(forecaster, STORE_POLICIES, applied);
    return live;
}

void forecaster_count_in(struct forecaster *forecaster, const struct rollout_kind *kind,
                         struct span rollout)
{
    if (forecaster->cluster->roster.fleets)
        k8s_cache_event(cluster_cache(forecaster->cluster, store_of_rollouts(kind)), rollout,
                        false);
}
