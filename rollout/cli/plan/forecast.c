#include "rollout/cli/plan/forecast.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/declared.h"
#include "rollout/api/names.h"
#include "rollout/cli/plan/assume.h"
#include "rollout/cli/plan/rehearsal.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/record/conditions.h"
#include "rollout/record/status.h"

/* Files need not hold the ISB that their pipelines name. To place one visits all of its pipelines,
 * so that is not done again for each. */
static void assume_isb(struct forecaster *forecaster, const json_t *rollout)
{
    const char *namespace = k8s_namespace(rollout);
    const char *name = pipeline_isb_name(rollout_spec(PIPELINE_ROLLOUT, rollout));
    const char *instance =
        json_str_at(rollout_metadata(PIPELINE_ROLLOUT, rollout), "annotations", NUMAFLOW_INSTANCE);
    struct span assumed = forecaster_peek(forecaster, STORE_ISBS, namespace, name);
    struct name its_instance =
        name_of(scan_at(assumed, "metadata", "annotations", NUMAFLOW_INSTANCE));
    if (forecaster_peek(forecaster, STORE_ISB_ROLLOUTS, namespace, name).start ||
        scan_at(assumed, "spec").start ||
        (assumed.start && streq(its_instance.text, str_or(instance, ""))))
        return;
    AUTO_JSON json_t *isb = k8s_object_new(&numaflow_isbs, namespace, name);
    k8s_set_annotation(isb, NUMAFLOW_INSTANCE, instance);
    forecaster_place_running(forecaster, STORE_ISBS, isb);
}

/* All that is known of an assumed ISB's spec is what a rollout that adopts it says. */
static void assume_adoptee_is_as_declared(struct forecaster *forecaster, const json_t *rollout)
{
    AUTO_JSON json_t *isb = forecaster_fetch(forecaster, STORE_ISBS, k8s_namespace(rollout),
                                             k8s_annotation(rollout, ANNOTATION_ADOPT));
    if (!isb || json_at(isb, "spec"))
        return;
    json_put_at(isb, json_deep_copy(rollout_spec(ISB_ROLLOUT, rollout)), "spec");
    forecaster_place_running(forecaster, STORE_ISBS, isb);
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
        forecaster_identify(forecaster, applied);
    else if (!json_same(json_at(stored, "spec"), json_at(rollout, "spec")))
        json_put_at(applied, json_integer(k8s_generation(stored) + 1), "metadata", "generation");
    for (const char *const *key =
             JSON_PATH(ANNOTATION_SUSPEND, ANNOTATION_ALLOW_LOSS, ANNOTATION_ADOPT,
                       ANNOTATION_APPROVE, ANNOTATION_ABORT, ANNOTATION_RETRY, ANNOTATION_RESTART);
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
    forecaster_place(forecaster, store_of_rollouts(kind), rollout);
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
    if (forecaster_load(forecaster, namespace, err) < 0)
        return NULL;
    if (!forecaster->source && kind->uses_isb)
        assume_isb(forecaster, rollout);
    if (!forecaster->source && kind->hosts_buffers)
        assume_adoptee_is_as_declared(forecaster, rollout);
    AUTO_JSON json_t *stored =
        forecaster_fetch(forecaster, store_of_rollouts(kind), namespace, k8s_name(rollout));
    if (k8s_deleted_at(stored)) {
        error_set(err, "%s %s/%s: it is being deleted", kind->resource.kind, namespace,
                  k8s_name(rollout));
        return NULL;
    }
    AUTO_JSON json_t *applied = as_applied(forecaster, kind, stored, rollout);
    if (age == IS_OLD)
        mark_as_accepted(kind, applied, NULL);
    json_t *found = rehearse(forecaster, &(struct proposal){kind, stored, applied}, err);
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
    forecaster_place_running(forecaster, STORE_ISBS, trial);
    forecaster_place(forecaster, STORE_ISB_ROLLOUTS, rollout);
}

static void begin_moves(struct forecaster *forecaster, const json_t *found)
{
    json_t *rollout = json_at(found, "applied");
    struct status status = status_read(ISB_ROLLOUT, rollout);
    status.spec_hash = json_str_at(found, "specHash");
    status.consent = consent_in(found);
    put_status(rollout, &status);
    forecaster_place_running(forecaster, STORE_ISBS, json_at(found, "successor"));
    make_promoted(forecaster, ISB_ROLLOUT, rollout, json_at(found, "successor"));
}

/* Takes the first step of a platform's change, which is what its pipelines would see of it. */
static void begin_platform_change(struct forecaster *forecaster, const struct rollout_kind *kind,
                                  json_t *found)
{
    json_t *created = json_at(found, "created");
    json_t *rollout = json_at(found, "applied");
    if (created) {
        forecaster_identify(forecaster, created);
        forecaster_place(forecaster, store_of_children(kind), created);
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
        forecaster_place(forecaster, store_of_rollouts(kind), rollout);
    }
}

json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err)
{
    json_t *found = look_ahead(forecaster, kind, rollout, IS_NEW, err);
    if (json_at(found, "takenBack"))
        complain("%s %s/%s: %s", kind->resource.kind, k8s_namespace(rollout), k8s_name(rollout),
                 json_str_at(found, "takenBack"));
    bool is_held = streq(json_str_at(found, "route"), "blocked") ||
                   rollout_is_suspended(json_at(found, "applied"), forecaster->now);
    if (found && kind->platform && !is_held)
        begin_platform_change(forecaster, kind, found);
    return found;
}

json_t *forecast_deletion(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const char *namespace, const char *name, struct error *err)
{
    AUTO_JSON json_t *stored =
        forecaster_fetch(forecaster, store_of_rollouts(kind), namespace, name);
    AUTO_JSON json_t *deleted = json_deep_copy(stored);
    json_put_at(deleted, json_string(timestamp_format(forecaster->now).text), "metadata",
                "deletionTimestamp");
    json_put_at(deleted, json_pack("[s]", ROLLOUT_FINALIZER), "metadata", "finalizers");
    json_t *found = rehearse(forecaster, &(struct proposal){kind, stored, deleted}, err);
    if (!found)
        return NULL;
    json_put_at(found, json_incref(stored), "stored");
    if (streq(json_str_at(found, "route"), "blocked"))
        return found;
    JSON_EACH (child, json_at(found, "deletedChildren"))
        forecaster_forget(forecaster, store_of_children(kind), namespace, json_string_value(child));
    forecaster_forget(forecaster, store_of_rollouts(kind), namespace, name);
    return found;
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
        forecaster_place(forecaster, store_of_rollouts(kind), stored);
    }
    if (riders) {
        json_put_at(stored, json_incref(riders), "spec", "riders");
        AUTO_JSON json_t *inventory = assume_inventory(kind, stored);
        struct status status = status_read(kind, stored);
        status.promoted.riders = inventory;
        put_status(stored, &status);
        forecaster_place(forecaster, store_of_rollouts(kind), stored);
    }
    /* That a file says Paused does not mean that the pipeline has never run. */
    json_t *child = json_at(found, "created");
    if (!child)
        return 0; /* it has adopted one */
    if (kind->uses_isb)
        k8s_set_annotation(child, ANNOTATION_REQUIRES_DRAIN, "true");
    forecaster_place_running(forecaster, store_of_children(kind), child);
    return 0;
}
