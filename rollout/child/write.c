#include "rollout/child/write.h"

#include "heal/ignore.h"
#include "rollout/api/riders.h"
#include "rollout/child/guard.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

static void list_declared_keys(json_t *applied, const json_t *settings, const char *field)
{
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH_MEMBER (key, value, json_at(settings, "metadata", field))
        if (!str_in(key, LABEL_PARENT, LABEL_STATE, LABEL_ISB, LABEL_ISB_CHILD))
            json_array_append_new(keys, json_string(key));
    json_put_at(applied, json_array_size(keys) > 0 ? TAKE(keys) : NULL, field);
}

void applied_set_settings(json_t *applied, const struct wanted *settings)
{
    json_put_at(applied, json_string(settings->hash.text), "settings");
    list_declared_keys(applied, settings->value, "labels");
    list_declared_keys(applied, settings->value, "annotations");
}

static void stamp_applied(json_t *draft, const json_t *applied)
{
    AUTO_JSON json_t *text = json_as_text(applied);
    k8s_set_annotation(draft, ANNOTATION_APPLIED, json_string_value(text));
}

/* See pipeline_has_ingested(). `live` is NULL for a new child. */
static void stamp_ingestion(struct round *r, json_t *draft, const json_t *live)
{
    if (!r->kind->uses_isb)
        return;
    const json_t *spec = json_at(draft, "spec");
    bool ingests = (live && pipeline_has_ingested(live)) || scale_lets_ingest(spec);
    int64_t generation = k8s_generation(live) + !json_equal(spec, json_at(live, "spec"));
    k8s_set_annotation(draft, ANNOTATION_REQUIRES_DRAIN, ingests ? "true" : NULL);
    k8s_set_annotation(draft, ANNOTATION_IDLE_GENERATION,
                       ingests ? NULL : round_text(r, "%lld", (long long)generation));
}

struct step *child_write_patch(struct round *r, struct child *child, json_t *draft,
                               const json_t *applied)
{
    if (applied)
        stamp_applied(draft, applied);
    stamp_ingestion(r, draft, child->object);
    json_t *patch = round_keep(r, json_merge_diff(child->object, draft));
    if (json_object_size(patch) == 0)
        return NULL;
    struct step *step = round_write(r, K8S_PATCH, r->kind->child, child->name,
                                    k8s_patch_for(child->object, json_incref(patch)));
    child->edited |= step != NULL;
    return step;
}

static void annotate_time(json_t *draft, const char *key, msec_t when)
{
    k8s_set_annotation(draft, key, when ? timestamp_format(when).text : NULL);
}

void child_mark_retired(const struct round *r, json_t *draft, const struct retirement *retirement)
{
    k8s_set_label(draft, LABEL_PARENT, r->rollout->name); /* all that ties it after a restore */
    k8s_set_label(draft, LABEL_STATE, STATE_RETIRED);
    k8s_set_label(draft, LABEL_STATE_REASON, retirement->reason);
    annotate_time(draft, ANNOTATION_RETIRED_AT, retirement->since);
    annotate_time(draft, ANNOTATION_DRAIN_FAILURE, retirement->child.record.failed_since);
    if (retirement->tried)
        k8s_set_annotation(draft, ANNOTATION_FORCE_COMPLETED, retirement->tried);
}

void child_mark_if_retired(const struct round *r, const struct child *child, json_t *draft)
{
    if (child->role != ROLE_RETIRED)
        return;
    struct retirement retirement = retirement_read(r->status, child->name);
    child_mark_retired(r, draft, &retirement);
}

json_t *child_updated(struct round *r, const struct child *child, const struct wanted *content)
{
    json_t *draft = child_draft(r, child);
    json_t *spec = json_copy((json_t *)content->value);
    ignore_overlay(spec, child_spec(child), child->ignore);
    json_put_at(spec, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, spec, "spec");
    /* Or the spec of a failed trial would run, on the pods that a hand edit has given it. */
    if (child->role == ROLE_TRIAL && child->pins && status_trial_has_failed(r->status))
        pins_put(r, child, draft, pins_at_zero(r, spec, false));
    json_remove_at(draft, "status");
    json_remove_at(draft, "metadata", "managedFields"); /* left out, they stay */
    k8s_set_annotation(draft, ANNOTATION_HASH, child->hash);
    stamp_ingestion(r, draft, child->object);
    return draft;
}

static void set_first_phase(const struct child *child, json_t *object, json_t *applied)
{
    bool paused = child->pause.user || child->request.ids;
    json_put_at(object, json_string(paused ? "Paused" : "Running"), "spec", "lifecycle",
                "desiredPhase");
    if (paused)
        json_put_at(applied, json_string(child->pause.user ? "user" : "upgrade"), "pause");
    k8s_set_annotation(object, ANNOTATION_PAUSED_FOR, child->request.ids);
}

json_t *child_new(struct round *r, const struct child *child, const char *name, json_t **ret_note)
{
    struct wanted content = wanted_content(r, child, name, &child->target);
    struct wanted settings = wanted_settings(r, child, name, &child->target);
    json_t *object = round_keep(r, k8s_object_new(r->kind->child, r->namespace, name));
    json_put_at(object, json_copy((json_t *)content.value), "spec");
    json_merge_patch(object, settings.value);
    k8s_set_controller(object, &r->kind->resource, r->rollout->object);
    guard_add(r, object);
    k8s_set_annotation(object, ANNOTATION_HASH, child->hash);

    AUTO_JSON json_t *applied = json_object();
    applied_set_settings(applied, &settings);
    if (r->kind->autoscaled)
        json_put_at(applied, json_string(wanted_replicas(r)), "replicas");
    AUTO_JSON json_t *rider_kinds = riders_kinds(r->rollout->object);
    if (json_object_size(rider_kinds) > 0)
        json_put_at(applied, TAKE(rider_kinds), APPLIED_RIDERS);
    if (r->kind->pauses)
        set_first_phase(child, object, applied);
    if (child->role == ROLE_TRIAL && !child->object)
        pins_apply(r, child, object);
    stamp_applied(object, applied);
    stamp_ingestion(r, object, NULL);
    *ret_note = wanted_note(r, child, &settings, wanted_note(r, child, &content, NULL));
    return object;
}

struct step *child_update(struct round *r, struct child *child)
{
    struct child unstopped = pins_without_stop(r, child);
    struct wanted content = wanted_content(r, &unstopped, child->name, &child->home);
    json_t *updated = child_updated(r, &unstopped, &content);
    /* Also if a hand edit has lifted that, as Numaflow may have refused it. */
    bool stays_stopped = pins_are_for_stop(r, child) &&
                         (scale_stops_sources(child_spec(child)) || pins_are_on(child->object));
    bool stops = stays_stopped || child->pause.rests_sources; /* until scale_keep() ends that */
    if (stops)
        pins_put(r, &unstopped, updated,
                 stays_stopped ? child->pins : pins_at_zero(r, json_at(updated, "spec"), true));
    struct step *step =
        round_write(r, K8S_UPDATE, r->kind->child, child->name, json_incref(updated));
    if (step) {
        step->note = stops ? NULL : wanted_note(r, child, &content, NULL);
        child->edited = true;
    }
    return step;
}

struct step *child_create(struct round *r, const struct child *child)
{
    const char *name = name_reserve(r, child);
    return name ? child_create_named(r, child, name) : NULL;
}

/* A first try follows the status that reserves the name, in the same pass. */
static bool is_second_try(const struct round *r, const struct child *child)
{
    for (const struct answer *answer = r->input->answers; answer; answer = answer->next)
        if (answer->written == &r->kind->resource && !answer->problem)
            return false;
    return child->stored->pending_name != NULL;
}

struct step *child_create_named(struct round *r, const struct child *child, const char *name)
{
    json_t *note;
    json_t *object = child_new(r, child, name, &note);
    struct step *step = round_write(r, K8S_CREATE, r->kind->child, name, json_incref(object));
    if (step)
        step->note = note;
    /* The garbage collector takes a latecomer that has no guard. */
    r->status->history.has_created_twice |= guard_is_needed(r->kind) && is_second_try(r, child);
    round_wait(r, WAIT_CREATING, "Creating %s %s", r->kind->noun, name);
    return step;
}

struct step *child_delete_object(struct round *r, const json_t *object)
{
    return round_write(r, K8S_DELETE, r->kind->child, k8s_name(object), k8s_delete_options(object));
}

struct step *child_delete(struct round *r, struct child *child)
{
    struct step *step = child_delete_object(r, child->object);
    child->edited |= step != NULL;
    return step;
}
