/* Sees a retired Pipeline out: it is drained on its own spec, failing that on the promoted one, and
 * deleted only once it is empty or the user has said so.
 *
 * Its record in `status.retired` has its "step". While "Draining" it has pods behind its stopped
 * sources, and runs "with" the spec of a promoted Pipeline if that is named. While "Parked" it has
 * none, and waits for a promoted Pipeline that it has not tried. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/plan/child.h"
#include "rollout/plan/drain.h"
#include "rollout/plan/family.h"
#include "rollout/plan/pins.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial.h"
#include "rollout/plan/trial_record.h"
#include "rollout/plan/upgrade.h"

enum {
    PERCENT = 100
};

static bool is_listed(const struct planner *p, const char *annotation, const char *name)
{
    return str_list_has(k8s_annotation(p->child, annotation), name);
}

static const char *list_with(struct planner *p, const char *annotation, const char *name)
{
    const char *list = k8s_annotation(p->child, annotation);
    return !name || is_listed(p, annotation, name)
               ? list
               : planner_text(p, "%s%s,", str_or(list, ""), name);
}

static bool is_draining(const struct planner *old)
{
    return streq(json_str_at(old->status, "step"), "Draining");
}

static bool has_failed_trial(const struct planner *old)
{
    return streq(json_str_at(old->status, "child", "result"), "failed") ||
           streq(k8s_label(old->child, LABEL_RESULT), "failed") ||
           streq(json_str_at(old->status, "reason"), REASON_REPLACED_FAILED);
}

/* A spec that has failed its trial is given no more messages. */
static void open_record(struct planner *old)
{
    if (json_at(old->status, "step"))
        return;
    bool forced = !str_empty(k8s_annotation(old->child, ANNOTATION_FORCE_STARTED));
    bool kept = streq(k8s_label(old->child, LABEL_STATE), STATE_KEPT);
    json_put_at(old->status,
                json_string(forced || kept || has_failed_trial(old) ? "Parked" : "Draining"),
                "step");
}

static int64_t scale_factor(const struct planner *p)
{
    const json_t *own = json_at(p->rollout, "spec", "strategy", "recycleStrategy", "scaleFactor");
    return MAX(json_int_or(own, p->config->settings.recycling.scale_factor), 1);
}

static const json_t *drain_pins(struct planner *p, const json_t *spec)
{
    const json_t *history = json_at(p->status, "progressiveStatus", "historicalPodCount");
    const json_t *declared = json_at(rollout_spec(p->kind, p->rollout), "vertices");
    json_t *pins = pins_at_zero(p, spec, true);
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t pods = json_at(history, name)
                           ? (json_int_at(history, name) * scale_factor(p) + PERCENT - 1) / PERCENT
                           : json_int_at(json_find(declared, "name", name), "scale", "min");
        if (!json_at(pins, name))
            json_put_at(
                pins,
                json_integer(scale_is_zero(json_find(declared, "name", name)) ? 0 : MAX(pods, 1)),
                name);
    }
    return pins;
}

/* With fewer pods it needs longer. */
static int64_t drain_grace_seconds(const struct planner *p)
{
    int64_t seconds = pipeline_pause_grace(rollout_spec(p->kind, p->rollout)) / SECOND;
    return (seconds * PERCENT + scale_factor(p) - 1) / scale_factor(p);
}

/* The rollout's content for the retired Pipeline, on its own ISB. NULL if that would delete a
 * buffer, or if it is not known which buffers there are. */
static const json_t *promoted_content(struct planner *old)
{
    const json_t *content = wanted_content(old, k8s_name(old->child), &old->home).value;
    CLEANUP(assessment_free)
    struct assessment assessment = assess_change(json_at(old->child, "spec"), content,
                                                 pipeline_hazards, &(struct change_rules){0});
    bool safe = assessment.class < CHANGE_DESTRUCTIVE && k8s_is_observed(old->child) &&
                !numaflow_has_refused(old->child);
    return safe ? content : NULL;
}

static bool promoted_is_usable(const struct planner *p)
{
    return p->child && p->change.compared && p->change.class == CHANGE_NONE && !trial_stands(p) &&
           !trial_user_is_idle(p);
}

static void park(struct planner *old, const char *cause)
{
    json_put_at(old->status, json_string("Parked"), "step");
    json_put_at(old->status, json_message("%s", cause), "cause");
}

static void consider_forcing(struct planner *p, struct planner *old)
{
    const char *promoted = k8s_name(p->child);
    if (!promoted_is_usable(p) || streq(json_str_at(old->status, "with"), promoted) ||
        is_listed(old, ANNOTATION_FORCE_COMPLETED, promoted))
        return;
    if (!promoted_content(old) && has_failed_trial(old)) {
        park(old, "has failed its trial, and the promoted spec would delete one of its buffers");
        return;
    }
    json_put_at(old->status, json_string("Draining"), "step");
    json_put_at(old->status, json_string(promoted), "with");
}

/* Sets it running, with stopped sources, on the promoted spec or else once more on its own. */
static void force(struct planner *p, struct planner *old, const char *with)
{
    if (!promoted_is_usable(p) || !streq(with, k8s_name(p->child))) {
        park(old, "is not drained yet");
        json_remove_at(old->status, "with");
        return;
    }
    if (pipeline_wants_pause(json_at(old->child, "spec")) && !lifecycle_pause_is_acknowledged(old))
        return;
    json_t *draft = child_draft(old);
    const json_t *content = promoted_content(old);
    if (content)
        json_put_at(draft, json_copy((json_t *)content), "spec");
    json_put_at(draft, json_pack("{s:s}", "desiredPhase", "Running"), "spec", "lifecycle");
    old->pins = drain_pins(p, json_at(draft, "spec"));
    pins_apply(old, draft);
    k8s_set_annotation(draft, ANNOTATION_FORCE_STARTED,
                       list_with(old, ANNOTATION_FORCE_STARTED, with));
    json_t *applied = child_applied(old, old->child);
    json_object_del(applied, "pause");
    if (content || !has_failed_trial(old))
        step_announce(child_write_patch(old, draft, applied), NORMAL, "ForceDrainStarted",
                      "Draining Pipeline %s again, on %s spec", k8s_name(old->child),
                      content ? "the promoted" : "its own");
    else
        park(old, "has failed its trial, and cannot take the promoted spec");
}

static void attempt(struct planner *p, struct planner *old, const struct drain *drain)
{
    const char *with = json_str_at(old->status, "with");
    if (with && !is_listed(old, ANNOTATION_FORCE_STARTED, with))
        force(p, old, with);
    else if (drain->state == DRAIN_FAILED)
        park(old, drain->cause);
}

/* Returns when it expires. Time in which it may not be drained does not count. */
static msec_t run_clock(struct planner *old, bool held)
{
    msec_t held_at = time_at(old->status, "heldSince");
    if (held && !held_at)
        json_put_at(old->status, json_time(old->now), "heldSince");
    if (!held && held_at) {
        json_put_at(old->status, json_time(time_at(old->status, "since") + old->now - held_at),
                    "since");
        json_remove_at(old->status, "heldSince");
    }
    return held ? 0 : time_at(old->status, "since") + old->config->settings.recycling.expiry;
}

static const char *cause_of(struct planner *old)
{
    return planner_text(old, "Pipeline %s %s", k8s_name(old->child),
                        str_or(json_str_at(old->status, "cause"), "is not drained"));
}

static void discard(struct planner *p, struct planner *old, const char *why)
{
    if (!json_true_at(old->status, "discarded"))
        upgrade_record_loss(
            p, k8s_uid(old->child),
            planner_text(p,
                         "Deleting Pipeline %s undrained, as %s. Messages in its buffers are lost",
                         k8s_name(old->child), why));
    json_put_at(old->status, json_true(), "discarded");
    child_delete(old, old->child);
}

/* Returns whether it is to be deleted. */
static bool dispose(struct planner *p, struct planner *old, const struct drain *drain, bool expired)
{
    const char *name = k8s_name(old->child);
    bool forced = !str_empty(k8s_annotation(old->child, ANNOTATION_FORCE_STARTED));
    if (drain->state == DRAIN_NEEDLESS || old->isb.home_is_gone)
        step_announce(child_delete(old, old->child), NORMAL, "DrainNotRequired",
                      "Deleted Pipeline %s, which had nothing to drain", name);
    else if (drain->state == DRAIN_DONE)
        step_announce(child_delete(old, old->child), NORMAL,
                      forced ? "ForceDrain" : "StandardDrain", "Drained and deleted Pipeline %s",
                      name);
    else if (streq(k8s_annotation(old->child, ANNOTATION_MARKED_FOR_DELETION), "true"))
        discard(p, old, "it is marked for deletion");
    else if (expired && !p->config->settings.recycling.keeps_undrained)
        discard(p, old, "it has expired and keepUndrainedPipelines is false");
    else
        return false;
    return true;
}

/* Only one that stands still is left to the user. */
static bool may_be_kept(struct planner *old)
{
    return !old->child_edited && pipeline_wants_pause(json_at(old->child, "spec")) &&
           pins_are_met(old);
}

static void keep(struct planner *old)
{
    json_t *draft = child_draft(old);
    child_mark_retired(draft, old->status);
    k8s_set_label(draft, LABEL_STATE, STATE_KEPT);
    k8s_set_annotation(draft, ANNOTATION_PAUSED_FOR, NULL);
    step_announce(child_write_patch(old, draft, NULL), WARNING, "DrainIncomplete",
                  "%s. It is kept, with no pods", cause_of(old));
}

static void pause_and_scale(struct planner *p, struct planner *old, bool expired)
{
    const json_t *spec = json_at(old->child, "spec");
    const char *with = json_str_at(old->status, "with");
    bool draining = is_draining(old);
    if (draining && with && !is_listed(old, ANNOTATION_FORCE_STARTED, with) && !old->request.ids)
        return;
    old->pins = draining ? drain_pins(p, spec) : pins_at_zero(p, spec, false);
    old->pause.upgrade = true;
    old->pause.grace_seconds = drain_grace_seconds(p);
    json_put_at(old->status,
                json_string(list_with(old, ANNOTATION_FORCE_COMPLETED, draining ? NULL : with)),
                "tried");
    /* A drain that is under way keeps the pods that it has. */
    if (!draining || !pipeline_wants_pause(spec))
        plan_pins(old);
    old->valid = false; /* the rollout's settings are no longer its own */
    if (expired && may_be_kept(old))
        keep(old);
    else
        plan_settings(old);
}

/* Returns when it will be given up, or 0. */
static msec_t see_out(struct planner *p, struct planner *old)
{
    open_record(old);
    bool kept = streq(k8s_label(old->child, LABEL_STATE), STATE_KEPT);
    bool held = trial_user_is_idle(p) || old->request.ids || p->suspended;
    msec_t expiry = kept ? 0 : run_clock(old, held);
    struct drain drain = kept ? (struct drain){DRAIN_FAILED} : drain_of_own_child(old);
    if (p->suspended)
        return 0;
    if (!kept && !is_draining(old) && !held)
        consider_forcing(p, old);
    bool expired = kept || (!is_draining(old) && expiry && planner_overdue(old, expiry));
    if (dispose(p, old, &drain, expired) || kept)
        return 0;
    if (is_draining(old) && !old->request.ids)
        attempt(p, old, &drain);
    pause_and_scale(p, old, expired);
    return is_draining(old) && pipeline_wants_pause(json_at(old->child, "spec")) ? drain.deadline
                                                                                 : expiry;
}

static void recycle_pipeline(struct planner *p, const json_t *pipeline, json_t *kept)
{
    static stage_fn *const stages[] = {plan_record_child, plan_isb_link, plan_requests, plan_proof,
                                       NULL};
    struct deadlines deadlines = *p->deadlines;
    deadlines.failure = p->config->settings.recycling.failure_wait;
    struct planner old =
        planner_fork(p, ROLE_RETIRED, pipeline, JSON_PATH("retired", k8s_name(pipeline)));
    old.deadlines = &deadlines;
    planner_run(&old, stages);
    msec_t deadline = 0;
    if (!old.halted) {
        deadline = see_out(p, &old);
        old.pending = p->pending; /* the rollout is deployed, whatever becomes of this one */
        old.wait = p->wait;
    }
    planner_join(p, &old);

    if (streq(k8s_label(pipeline, LABEL_STATE), STATE_KEPT))
        json_array_append_new(kept, json_string(k8s_name(pipeline)));
    else if (is_draining(&old))
        planner_wait(p, "Recycling", deadline, "Draining the retired Pipeline %s",
                     k8s_name(pipeline));
    else
        planner_wait(
            p, "Recycling", deadline,
            "The retired %s. It waits with no pods for a running promoted spec to drain on",
            cause_of(&old));
}

void plan_recycling(struct planner *p)
{
    json_t *kept = planner_keep(p, json_array());
    JSON_EACH (other, p->others) {
        if (k8s_deleted_at(other) || p->halted || !json_at(p->status, "retired", k8s_name(other)))
            continue;
        if (p->kind->uses_isb)
            recycle_pipeline(p, other, kept);
        else if (!p->suspended)
            child_delete(p, other); /* a MonoVertex holds no messages */
    }
    if (json_array_size(kept) > 0)
        p->kept = planner_text(
            p,
            "Pipeline %s could not be drained, and is kept with no pods. Drain and delete it, or "
            "discard its messages with the annotation " ANNOTATION_MARKED_FOR_DELETION
            "=true on it",
            planner_list(p, kept));
}
