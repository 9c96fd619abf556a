#include "rollout/child/lifecycle.h"

#include "rollout/child/drift.h"
#include "rollout/child/pins.h"
#include "rollout/child/vertices.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/count.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/proof.h"
#include "rollout/observe/windows.h"

/* Stopping the sources does what a pause is for, and leaves the reduce its pods. */
static void spare_windows(struct round *r, struct child *child)
{
    const char *reduce = windows_lost_by_pause(child->object);
    if (!child->pause.user || !reduce)
        return;
    if (consent_to_pause(r) >= CONSENT_PROCEED) {
        if (!r->rollout->suspended)
            windows_record_loss(r, child, "Pausing", reduce);
        return;
    }
    child->pause.user = false;
    child->pause.only_stops_for = reduce;
    r->pending = true;
    round_wait(r, WAIT_WINDOWS_OPEN,
               "Pipeline %s has its sources stopped in place of a pause, which would drop the open "
               "windows of reduce vertex %s, as its storage is no claim. Resume it, or accept "
               "losing them with %s",
               child->name, reduce, consent_instruction(r));
}

/* A spec that is broken may have lost its `lifecycle` by mistake, which must not end a pause. */
void lifecycle_find_user_pause(struct round *r, struct child *child)
{
    const char *phase = json_str_at(r->rollout->spec, "lifecycle", "desiredPhase");
    if (r->valid || str_in(phase, "Paused", "Running"))
        child->pause.user = streq(phase, "Paused");
    else
        child->pause.user = streq(json_str_at(child_applied(r, child->object), "pause"), "user") ||
                            pins_replace_pause(child->object);
    spare_windows(r, child);
}

void lifecycle_answer_request(struct child *child)
{
    child->pause.upgrade = child->pause.lasts = child->request.ids != NULL;
}

/* JetStream offers the batch that a killed source had in hand only after a while. A source that is
 * back sooner reads newer messages first, and a reduce then drops that batch as late. */
static bool sources_have_rested(struct round *r, const struct child *child, msec_t down_since)
{
    msec_t rest = pipeline_source_rest(child_spec(child));
    if (!rest || !down_since || !pipeline_has_ingested(child->object) ||
        round_overdue(r, down_since + rest))
        return true;
    r->pending = true;
    round_wait_until(r, WAIT_REDELIVERY, down_since + rest,
                     "Keeping Pipeline %s %s until JetStream offers its source's last batch again, "
                     "which a reduce would otherwise drop as late",
                     child->name, child_is_paused(child) ? "paused" : "stopped");
    return false;
}

/* Whether its next write starts a stream's source that was scaled to zero, with no pause between.
 * A hand edit that Numaflow has refused may hide that it is. */
static bool is_about_to_ingest(const struct round *r, const struct child *child)
{
    return !child_is_paused(child) && !child->pins && !user_has_stopped(r) &&
           (pins_are_on(child->object) ||
            scale_starts_stream(child_spec(child), r->valid ? r->rollout->spec : NULL));
}

bool lifecycle_sources_must_rest(struct round *r, const struct child *child)
{
    return is_about_to_ingest(r, child) &&
           !sources_have_rested(r, child, child->record->changed_at);
}

/* Numaflow stops a vertex that is edited during a pause at once, which would spoil the drain. */
bool lifecycle_forbids_edits(struct round *r, struct child *child)
{
    bool paused = child_is_paused(child);
    if (!r->kind->uses_isb)
        return false;
    if (paused && child->request.ids)
        return true;
    if (lifecycle_sources_must_rest(r, child))
        return true;
    /* The user's pause goes first, unless it is a hand edit that keeps it from being made. */
    if (!paused && (!child->pause.user || child->record->stopping_since ||
                    json_at(child_applied(r, child->object), "pause")))
        return false;
    if (drain_is_claimed(child->object))
        return false;
    struct drain drain = drain_of_own_child(r, child);
    if (drain.state != DRAIN_WAITING)
        return false;
    round_wait_until(
        r, WAIT_DRAINING, paused ? drain.deadline : 0,
        "Waiting for Pipeline %s to finish pausing, as a change now would stop its drain",
        child->name);
    return true;
}

/* Whether to go on waiting for Numaflow to react to the child's last change. */
static bool await_numaflow(struct round *r, const struct child *child, enum wait_id id,
                           const char *what)
{
    bool goes_on = round_await(r, id, child->record->changed_at,
                               "Waiting for Numaflow to %s Pipeline %s", what, child->name);
    r->pending |= goes_on;
    return goes_on;
}

/* A Vertex whose update has met a conflict would be updated in the pause, and stop at once. */
bool lifecycle_has_resumed(struct round *r, const struct child *child)
{
    bool retries = numaflow_will_retry(child->object) && !child->isb.obstacle &&
                   !round_overdue(r, child->record->failed_since + r->deadlines->failure);
    return (k8s_is_observed(child->object) && !retries &&
            !str_in(numaflow_phase(child->object), "Pausing", "Paused")) ||
           !await_numaflow(r, child, WAIT_NUMAFLOW_BEHIND, "catch up with");
}

/* Numaflow stops the sources before it leaves the phase Running, and resumes only from another
 * phase. A pause withdrawn in between leaves them down for good. */
bool lifecycle_pause_is_acknowledged(struct round *r, const struct child *child)
{
    return !streq(numaflow_phase(child->object), "Running") ||
           !await_numaflow(r, child, WAIT_PAUSE_UNACKNOWLEDGED, "acknowledge the pause of");
}

/* What that trap leaves behind. The way out is a pause that is seen through. */
static bool is_half_paused(const json_t *pipeline)
{
    return k8s_is_observed(pipeline) && streq(numaflow_phase(pipeline), "Running") &&
           k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP);
}

/* The vertices of a Pipeline that was born paused have no replicas to go back to, nor have sources
 * that were stopped first. */
static bool resumes_fast(struct round *r, const struct child *child, const json_t *applied)
{
    const char *section = streq(json_str_at(applied, "pause"), "upgrade") ? "ppnd" : "pauseResume";
    return json_true_at(r->rollout->strategy, section, "fastResume") &&
           (!r->kind->uses_isb ||
            (pipeline_has_ingested(child->object) && !scale_has_fixed_vertex(child_spec(child))));
}

/* Lets each vertex start again from its minimum. Returns false while they are unknown. */
static bool reset_vertices(struct round *r, const struct child *child, bool fast)
{
    if (scale_has_manual_vertex(child_spec(child)) && !k8s_is_observed(child->object) &&
        await_numaflow(r, child, WAIT_NUMAFLOW_BEHIND, "catch up with"))
        return false;
    return vertices_reset(r, child, fast);
}

/* A pause stops ordered vertices at once. So the sources are stopped first, by pins_set() once the
 * record says so, and the pause follows when the buffers are empty or will not be. */
static bool sources_went_first(struct round *r, struct child *child)
{
    struct child_record *record = child->record;
    if (!scale_has_fixed_vertex(child_spec(child)) || !pipeline_has_ingested(child->object))
        return true;
    if (!record->stopping_since)
        record->stopping_since = r->second;
    struct drain drain = drain_of_own_child(r, child);
    if (drain.state != DRAIN_WAITING || drain.pause_is_due)
        return !r->halted;
    r->pending = true;
    round_wait_until(r, WAIT_DRAINING, drain.deadline,
                     "Draining Pipeline %s before it pauses, as it is ordered: %s", child->name,
                     record->count.asked_at ? count_describe(r, &record->count)
                                            : "its sources are being stopped");
    return false;
}

static bool may_flip(struct round *r, struct child *child, bool to_paused, const json_t *applied)
{
    if (r->rollout->suspended) {
        r->pending = true;
        return false;
    }
    if (!r->kind->uses_isb)
        return true;
    if (to_paused)
        return (child->pause.user || lifecycle_has_resumed(r, child)) &&
               sources_went_first(r, child);
    return lifecycle_pause_is_acknowledged(r, child) &&
           sources_have_rested(r, child, pipeline_paused_at(child->object)) &&
           reset_vertices(r, child, resumes_fast(r, child, applied));
}

static void nudge(struct round *r, const struct child *child, json_t *draft)
{
    k8s_set_label(draft, LABEL_NUDGE,
                  round_text(r, "%lld", (long long)k8s_generation(child->object)));
}

/* Numaflow is woken by a label. It looks at a drain only every ten seconds, and old versions needed
 * waking to finish a pause at all. */
static void watch_over_pause(struct round *r, const struct child *child, json_t *draft)
{
    const char *name = child->name;
    if (streq(numaflow_phase(child->object), "Paused") || drain_is_claimed(child->object) ||
        r->rollout->suspended)
        return;
    if (child->record->drain.proved == KNOWN_TRUE && (child->pause.user || child->request.ids))
        nudge(r, child, draft);
    msec_t grace_ends = child->record->changed_at + pipeline_pause_grace(child_spec(child));
    /* On an ISB that is not healthy, it fails however often it is woken. */
    if (!child->isb.obstacle && round_overdue(r, grace_ends + r->deadlines->pause_margin / 2))
        nudge(r, child, draft);
    const struct count_record *count = &child->record->count;
    if (streq(numaflow_phase(child->object), "Failed"))
        return;
    if (!round_overdue(r, round_deadline(r, grace_ends, r->deadlines->pause_margin)))
        round_wait_until(r, WAIT_PAUSING, grace_ends, "Waiting for Pipeline %s to pause%s", name,
                         count->asked_at ? round_text(r, ": %s", count_describe(r, count)) : "");
    else
        round_wait(r, WAIT_PAUSE_OVERDUE,
                   "Pipeline %s is still not Paused %s past its grace period, and counts as "
                   "undrained; look at its daemon and at Numaflow's controller",
                   name, duration_format(r->deadlines->pause_margin).text);
}

static void set_phase(json_t *draft, json_t *applied, const char *paused_for)
{
    if (pipeline_wants_pause(json_at(draft, "spec")) != (paused_for != NULL))
        json_put_at(draft, json_string(paused_for ? "Paused" : "Running"), "spec", "lifecycle",
                    "desiredPhase");
    json_put_at(applied, json_string(paused_for), "pause");
}

/* Only a whole pause and a resume bring its sources back. */
static void repair_half_pause(struct round *r, const struct child *child, json_t *draft,
                              json_t *applied)
{
    const char *reduce = windows_lost_by_pause(child->object);
    if (reduce)
        round_wait(r, WAIT_WINDOWS_OPEN,
                   "Numaflow has left the sources of Pipeline %s down after a pause that was "
                   "withdrawn. Pause and resume the rollout, which drops the open windows of "
                   "reduce vertex %s and so takes consent",
                   child->name, reduce);
    else
        set_phase(draft, applied, "repair");
}

static const char *describe_hand_edit(struct round *r, const struct child *child)
{
    AUTO_JSON json_t *differences = json_pack("[{s:[s, s]}]", "path", "lifecycle", "desiredPhase");
    return round_text(
        r, "%s (to pause or resume, set spec.%s.spec.lifecycle.desiredPhase in the rollout)",
        drift_describe_differences(r, child, differences, "spec"), r->kind->definition);
}

/* Without an autoscaler, nothing would raise the number again. */
static void reset_replicas(const struct round *r, const struct child *child, json_t *draft)
{
    const json_t *declared = child->held ? child->held : r->rollout->spec;
    bool manual = scale_is_manual(json_at(draft, "spec"));
    json_put_at(draft, manual ? json_incref(json_at(declared, r->kind->autoscaled)) : NULL, "spec",
                r->kind->autoscaled);
}

/* Until the pause has taken over what was found behind the stopped sources. */
static void end_stopping(const struct child *child, bool wants_pause)
{
    if (!wants_pause || pause_stands(child->object))
        child->record->stopping_since = child->record->emptied = 0;
}

const char *lifecycle_follow(struct round *r, struct child *child, json_t *draft, json_t *applied)
{
    const char *wanted_for = child->pause.user ? "user" : child->pause.upgrade ? "upgrade" : NULL;
    bool wanted = wanted_for != NULL;
    bool live = child_is_paused(child);
    bool by_hand = live != wanted && json_object_size(child_applied(r, child->object)) > 0 &&
                   (json_at(applied, "pause") != NULL) == wanted;
    const char *drift = by_hand ? describe_hand_edit(r, child) : NULL;
    bool flips = live != wanted && (!drift || drift_may_heal(r, drift, child->pause.upgrade)) &&
                 may_flip(r, child, wanted, applied);

    if (flips && !wanted && child->upgrade->step == UPGRADE_RESUMING)
        round_wait(r, WAIT_UPDATING, "Resuming Pipeline %s", child->name);
    if (drift && !flips && child->upgrade->step == UPGRADE_RESUMING && !r->wait.row)
        round_wait_until(r, WAIT_RESUMING, 0,
                         "Waiting for Pipeline %s to run again: it is paused by hand", child->name);
    if (flips && !wanted && r->kind->autoscaled && !resumes_fast(r, child, applied))
        reset_replicas(r, child, draft);
    /* The settings of a retired child are not kept in line. */
    bool sets_grace = flips || (child->role == ROLE_RETIRED && live && wanted &&
                                !drain_is_claimed(child->object) &&
                                !streq(numaflow_phase(child->object), "Paused"));
    int64_t grace = sets_grace ? child_grace_seconds(r, child) : 0;
    if (grace)
        json_put_at(draft, json_integer(grace), "spec", "lifecycle", "pauseGracePeriodSeconds");
    if (live == wanted || flips)
        set_phase(draft, applied, wanted_for);
    if (!live && !wanted && is_half_paused(child->object))
        repair_half_pause(r, child, draft, applied);
    if (live && wanted && r->kind->uses_isb)
        watch_over_pause(r, child, draft);

    end_stopping(child, wanted);

    bool paused = pipeline_wants_pause(json_at(draft, "spec"));
    k8s_set_annotation(draft, ANNOTATION_PAUSED_FOR, paused ? child->request.ids : NULL);
    return flips ? drift : NULL;
}

void lifecycle_clear_false_flag(struct round *r, struct child *child)
{
    if (!proof_refutes_flag(child) || r->rollout->suspended)
        return;
    json_t *patch = json_pack("{s:{s:n}}", "status", "drainedOnPause");
    struct step *step = round_write(r, K8S_PATCH_STATUS, r->kind->child, child->name,
                                    k8s_patch_for(child->object, patch));
    step_announce(step, NORMAL, "DrainFlagCleared",
                  "Cleared drainedOnPause of Pipeline %s, which is not drained", child->name);
    child->edited |= step != NULL;
}
