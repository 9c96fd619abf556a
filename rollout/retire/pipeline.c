/* Sees a retired Pipeline out: it is drained on its own spec, failing that on the promoted one, and
 * deleted only once it is empty or the user has said so.
 *
 * Its record in `status.retired` has its "step". While "Draining" it has pods behind its stopped
 * sources, and runs "with" the spec of a promoted Pipeline if that is named. While "Parked" it has
 * none, and waits for a promoted Pipeline that it has not tried. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/child/pins.h"
#include "rollout/child/redrain.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/family.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/trial/trial.h"
#include "rollout/upgrade/steps.h"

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

static bool promoted_is_usable(const struct planner *p)
{
    bool settled =
        k8s_deleted_at(p->rollout) || (p->change.compared && p->change.class == CHANGE_NONE);
    return p->child && settled && !trial_stands(p) && !trial_user_is_idle(p);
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
        str_list_has(k8s_annotation(old->child, ANNOTATION_FORCE_COMPLETED), promoted))
        return;
    if (!redrain_content(p, old) && has_failed_trial(old)) {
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
    const json_t *content = redrain_content(p, old);
    if (content || !has_failed_trial(old))
        step_announce(redrain_start(p, old, content, with), NORMAL, "ForceDrainStarted",
                      "Draining Pipeline %s again, on %s spec", k8s_name(old->child),
                      content ? "the promoted" : "its own");
    else
        park(old, "has failed its trial, and cannot take the promoted spec");
}

static void attempt(struct planner *p, struct planner *old, const struct drain *drain)
{
    const char *with = json_str_at(old->status, "with");
    if (with && !redrain_has_started(old, with))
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
    else if (k8s_deleted_at(p->rollout) &&
             consent_to_change(p) >= (is_draining(old) ? CONSENT_AT_ONCE : CONSENT_PROCEED))
        discard(p, old, "its rollout is being deleted, and loss is allowed");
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
    if (draining && with && !redrain_has_started(old, with) && !old->request.ids)
        return;
    old->pins = draining ? redrain_pins(p, spec) : pins_at_zero(p, spec, false);
    redrain_pause(p, old, with != NULL);
    json_put_at(
        old->status,
        json_string(redrain_list_with(old, ANNOTATION_FORCE_COMPLETED, draining ? NULL : with)),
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
    if (drain.state == DRAIN_DONE && windows_open_in(old->child))
        drain =
            (struct drain){DRAIN_FAILED, "has a reduce vertex, whose open windows would be lost"};
    if (p->suspended || old->halted || old->child_edited)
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
    if (!is_draining(&old) && !old.child_edited && !old.request.ids)
        p->parked = cause_of(&old);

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
