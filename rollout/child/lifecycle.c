/* Pausing and resuming a child. A MonoVertex does either at once; a Pipeline has traps. */
#include "rollout/child/drift.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/family.h"
#include "rollout/observe/proof.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/round/follow.h"
#include "rollout/upgrade/steps.h"

/* Stopping the sources does what a pause is for, and leaves the reduce its pods. */
static void spare_windows(struct planner *p)
{
    const char *reduce = windows_lost_by_pause(p->child);
    if (!p->pause.user || !reduce)
        return;
    if (consent_to_pause(p) >= CONSENT_PROCEED) {
        if (!p->suspended)
            windows_record_loss(p, "Pausing", reduce);
        return;
    }
    p->pause.user = false;
    p->pause.only_stops_for = reduce;
    p->pending = true;
    planner_wait(
        p, "WindowsOpen", 0,
        "Pipeline %s has its sources stopped in place of a pause, which would drop the open "
        "windows of reduce vertex %s, as its storage is no claim. Resume it, or accept "
        "losing them with %s",
        k8s_name(p->child), reduce, consent_instruction(p));
}

/* A spec that is broken may have lost its `lifecycle` by mistake, which must not end a pause. */
void plan_user_pause(struct planner *p)
{
    const char *phase = json_str_at(rollout_spec(p->kind, p->rollout), "lifecycle", "desiredPhase");
    if (!p->kind->pauses)
        return;
    if (p->valid || str_in(phase, "Paused", "Running"))
        p->pause.user = streq(phase, "Paused");
    else
        p->pause.user = streq(json_str_at(child_applied(p, p->child), "pause"), "user") ||
                        streq(json_str_at(p->known, "waiting", "reason"), "WindowsOpen");
    spare_windows(p);
}

void lifecycle_answer_request(struct planner *p)
{
    p->pause.upgrade = p->request.ids != NULL;
    p->pause.attempt = p->request.attempt;
}

/* Numaflow counts it from the moment that it tells the sources to stop, not from when they have. */
int64_t lifecycle_grace_seconds(const struct planner *p)
{
    const json_t *declared = rollout_spec(p->kind, p->rollout);
    const struct pause *pause = &p->pause;
    if (!pause->user && !pause->upgrade)
        return 0;
    int64_t linger =
        pipeline_source_linger(p->child ? json_at(p->child, "spec") : declared) / SECOND;
    if (!pause->grace_seconds && pause->attempt <= 1 && !linger)
        return 0;
    int64_t seconds =
        pause->grace_seconds ? pause->grace_seconds : pipeline_pause_grace(declared) / SECOND;
    return linger + (pause->attempt > 1 ? MAX(seconds, 1) << MIN(pause->attempt - 1, 8) : seconds);
}

/* Numaflow stops a vertex that is edited during a pause at once, which would spoil the drain. */
bool lifecycle_forbids_edits(struct planner *p)
{
    bool paused = pipeline_wants_pause(json_at(p->child, "spec"));
    if (!p->kind->uses_isb || (paused && p->request.ids))
        return p->kind->uses_isb;
    /* The user's pause goes first, unless it is a hand edit that keeps it from being made. */
    if (!paused && !(p->pause.user && !json_at(child_applied(p, p->child), "pause")))
        return false;
    if (drain_is_claimed(p->child))
        return false;
    struct drain drain = drain_of_own_child(p);
    if (drain.state != DRAIN_WAITING)
        return false;
    planner_wait(p, "Draining", paused ? drain.deadline : 0,
                 "Waiting for Pipeline %s to finish pausing, as a change now would stop its drain",
                 k8s_name(p->child));
    return true;
}

/* Whether to go on waiting for Numaflow to react to the child's last change. */
static bool await_numaflow(struct planner *p, const char *reason, const char *what)
{
    msec_t deadline = own_child_changed_at(p) + p->deadlines->pause_margin;
    if (planner_overdue(p, deadline))
        return false;
    p->pending = true;
    planner_wait(p, reason, deadline, "Waiting for Numaflow to %s Pipeline %s", what,
                 k8s_name(p->child));
    return true;
}

bool lifecycle_has_resumed(struct planner *p)
{
    return (k8s_is_observed(p->child) && !str_in(numaflow_phase(p->child), "Pausing", "Paused")) ||
           !await_numaflow(p, "NumaflowBehind", "catch up with");
}

/* Numaflow stops the sources before it leaves the phase Running, and resumes only from another
 * phase. A pause withdrawn in between leaves them down for good. */
bool lifecycle_pause_is_acknowledged(struct planner *p)
{
    return !streq(numaflow_phase(p->child), "Running") ||
           !await_numaflow(p, "PauseUnacknowledged", "acknowledge the pause of");
}

/* What that trap leaves behind. The way out is a pause that is seen through. */
static bool is_half_paused(const json_t *pipeline)
{
    return k8s_is_observed(pipeline) && streq(numaflow_phase(pipeline), "Running") &&
           k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP);
}

/* The vertices of a Pipeline that was born paused have no replicas to go back to. */
static bool resumes_fast(struct planner *p, const json_t *applied)
{
    const char *section = streq(json_str_at(applied, "pause"), "upgrade") ? "ppnd" : "pauseResume";
    return json_true_at(p->rollout, "spec", "strategy", section, "fastResume") &&
           (!p->kind->uses_isb || pipeline_has_ingested(p->child));
}

/* Lets each vertex start again from its minimum. Returns false while they are unknown.
 *
 * A `fast` resume leaves them as they are, with one exception. Numaflow gives no replicas to a
 * vertex that is added or rescaled during a pause, and only an autoscaler would raise that. */
static bool clear_replicas(struct planner *p, bool fast)
{
    bool manual = scale_has_manual_vertex(json_at(p->child, "spec"));
    if (fast && !manual)
        return true;
    if (manual && !k8s_is_observed(p->child) &&
        await_numaflow(p, "NumaflowBehind", "catch up with"))
        return false;
    const char *selector = follow_vertex_labels(p, k8s_name(p->child));
    const struct answer *list =
        planner_ask(p, (struct k8s_request){K8S_LIST, &numaflow_vertices, .selector = selector},
                    planner_keep(p, json_object()));
    const json_t *vertices = list ? json_at(list->object, "items") : NULL;
    JSON_EACH (vertex, vertices) {
        int64_t replicas = json_int_or(json_at(vertex, "spec", "replicas"), 1); /* the default */
        if (replicas == 1 || (fast && (replicas > 0 || !scale_is_manual(json_at(vertex, "spec")))))
            continue;
        struct step *step = planner_write(p, K8S_PATCH, &numaflow_vertices, k8s_name(vertex),
                                          json_pack("{s:{s:s*}, s:{s:n}}", "metadata", "uid",
                                                    k8s_uid(vertex), "spec", "replicas"));
        if (step)
            step->takes_stale = true;
    }
    return list != NULL;
}

/* JetStream offers the batch that a killed source had in hand only after a while. A source that is
 * back sooner reads newer messages first, and a reduce then drops that batch as late. */
static bool source_may_return(struct planner *p)
{
    msec_t rest = pipeline_source_rest(json_at(p->child, "spec"));
    msec_t paused_at = timestamp_parse(k8s_annotation(p->child, NUMAFLOW_PAUSE_STAMP));
    if (!rest || !paused_at || !pipeline_has_ingested(p->child) ||
        planner_overdue(p, paused_at + rest))
        return true;
    p->pending = true;
    planner_wait(p, "Redelivery", paused_at + rest,
                 "Keeping Pipeline %s paused until JetStream offers its source's last batch again, "
                 "which a reduce would otherwise drop as late",
                 k8s_name(p->child));
    return false;
}

static bool may_flip(struct planner *p, bool to_paused, const json_t *applied)
{
    if (p->suspended) {
        p->pending = true;
        return false;
    }
    if (!p->kind->uses_isb)
        return true;
    if (to_paused)
        return p->pause.user || lifecycle_has_resumed(p);
    return lifecycle_pause_is_acknowledged(p) && source_may_return(p) &&
           clear_replicas(p, resumes_fast(p, applied));
}

/* Numaflow is woken by a label, and old versions needed that to finish a pause. */
static void watch_over_pause(struct planner *p, json_t *draft)
{
    const char *name = k8s_name(p->child);
    if (streq(numaflow_phase(p->child), "Paused") || drain_is_claimed(p->child) || p->suspended)
        return;
    msec_t grace_ends = own_child_changed_at(p) + pipeline_pause_grace(json_at(p->child, "spec"));
    /* On an ISB that is not healthy, it fails however often it is woken. */
    if (!p->isb.obstacle && planner_overdue(p, grace_ends + p->deadlines->pause_margin / 2))
        k8s_set_label(draft, LABEL_NUDGE,
                      planner_text(p, "%lld", (long long)k8s_generation(p->child)));
    if (streq(numaflow_phase(p->child), "Failed"))
        return;
    if (planner_overdue(p, grace_ends + p->deadlines->pause_margin))
        planner_escalate(p, "PauseOverdue",
                         "Pipeline %s is still not Paused %s past its grace period, and counts as "
                         "undrained; look at its daemon and at Numaflow's controller",
                         name, duration_format(p->deadlines->pause_margin).text);
    else
        planner_wait(p, "Pausing", grace_ends + p->deadlines->pause_margin,
                     "Waiting for Pipeline %s to pause", name);
}

static void set_phase(json_t *draft, json_t *applied, const char *paused_for)
{
    if (pipeline_wants_pause(json_at(draft, "spec")) != (paused_for != NULL))
        json_put_at(draft, json_string(paused_for ? "Paused" : "Running"), "spec", "lifecycle",
                    "desiredPhase");
    json_put_at(applied, json_string(paused_for), "pause");
}

static const char *describe_hand_edit(struct planner *p)
{
    AUTO_JSON json_t *differences = json_pack("[{s:[s, s]}]", "path", "lifecycle", "desiredPhase");
    return planner_text(
        p, "%s (to pause or resume, set spec.%s.spec.lifecycle.desiredPhase in the rollout)",
        drift_describe(p, "lifecycle.desiredPhase", drift_manager(p, differences, "spec")),
        p->kind->definition);
}

/* Without an autoscaler, nothing would raise the number again. */
static void reset_replicas(const struct planner *p, json_t *draft)
{
    const json_t *declared = p->held ? p->held : rollout_spec(p->kind, p->rollout);
    bool manual = scale_is_manual(json_at(draft, "spec"));
    json_put_at(draft, manual ? json_incref(json_at(declared, p->kind->autoscaled)) : NULL, "spec",
                p->kind->autoscaled);
}

const char *lifecycle_follow(struct planner *p, json_t *draft, json_t *applied)
{
    const char *wanted_for = p->pause.user ? "user" : p->pause.upgrade ? "upgrade" : NULL;
    bool wanted = wanted_for != NULL;
    bool live = pipeline_wants_pause(json_at(p->child, "spec"));
    bool by_hand = live != wanted && json_object_size(child_applied(p, p->child)) > 0 &&
                   (json_at(applied, "pause") != NULL) == wanted;
    const char *drift = by_hand ? describe_hand_edit(p) : NULL;
    bool flips = live != wanted && (!drift || drift_may_heal(p, drift, p->pause.upgrade)) &&
                 may_flip(p, wanted, applied);

    if (flips && !wanted && p->kind->autoscaled && !resumes_fast(p, applied))
        reset_replicas(p, draft);
    int64_t grace = flips ? lifecycle_grace_seconds(p) : 0;
    if (grace)
        json_put_at(draft, json_integer(grace), "spec", "lifecycle", "pauseGracePeriodSeconds");
    if (live == wanted || flips)
        set_phase(draft, applied, wanted_for);
    if (!live && !wanted && is_half_paused(p->child))
        set_phase(draft, applied, "repair");
    if (live && wanted && p->kind->uses_isb)
        watch_over_pause(p, draft);

    bool paused = pipeline_wants_pause(json_at(draft, "spec"));
    k8s_set_annotation(draft, ANNOTATION_PAUSED_FOR, paused ? p->request.ids : NULL);
    return flips ? drift : NULL;
}
