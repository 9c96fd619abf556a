#include "rollout/observe/drain.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/family.h"
#include "rollout/observe/proof.h"
#include "rollout/upgrade/steps.h"

bool pipeline_has_ingested(const json_t *pipeline)
{
    int64_t idle_until = 0;
    str_to_natural(k8s_annotation(pipeline, ANNOTATION_IDLE_GENERATION), &idle_until);
    return k8s_generation(pipeline) > idle_until ||
           streq(k8s_annotation(pipeline, ANNOTATION_REQUIRES_DRAIN), "true") ||
           pipeline_can_ingest(json_at(pipeline, "spec"));
}

static struct drain timed_out(struct planner *p, const json_t *spec, int64_t left)
{
    const char *stopped = pipeline_stopped_vertex(spec);
    const char *why = stopped ? planner_text(p, ", as vertex %s is scaled to zero", stopped) : "";
    const char *rest = left ? planner_text(p, " (%lld messages are left)", (long long)left) : "";
    return (struct drain){
        DRAIN_FAILED, planner_text(p, "did not drain within its grace period of %s%s%s",
                                   duration_format(pipeline_pause_grace(spec)).text, why, rest)};
}

static struct drain claimed(struct planner *p, const json_t *pipeline, const json_t *record,
                            msec_t patience)
{
    enum proof proof = proof_of(pipeline, record);
    int64_t left = proof_messages_left(pipeline, record);
    if (proof == PROOF_HOLDS)
        return (struct drain){DRAIN_DONE};
    if (left > 0)
        return timed_out(p, json_at(pipeline, "spec"), left);

    msec_t since = MAX(child_changed_at(pipeline, record, p->now), p->input->cluster->active_since);
    if (upgrade_step(p) != STEP_NONE)
        since = MAX(since, upgrade_step_began(p));
    if (proof == PROOF_PENDING && !planner_overdue(p, since + patience))
        return (struct drain){DRAIN_WAITING, NULL, since + patience};
    return (struct drain){DRAIN_FAILED, "is marked as drained, but that may date from an earlier "
                                        "pause, and its daemon gives no count"};
}

static struct drain failing(struct planner *p, msec_t since, struct drain otherwise)
{
    msec_t deadline = since + p->deadlines->failure;
    if (planner_overdue(p, deadline))
        return (struct drain){DRAIN_FAILED,
                              planner_text(p, "has been Failed for over %s, and cannot drain",
                                           duration_format(p->deadlines->failure).text)};
    otherwise.deadline = MIN(otherwise.deadline, deadline);
    return otherwise;
}

struct drain drain_of(struct planner *p, const json_t *pipeline, const json_t *record, bool retry)
{
    const json_t *spec = json_at(pipeline, "spec");
    const char *phase = numaflow_phase(pipeline);
    if (!pipeline_has_ingested(pipeline))
        return (struct drain){DRAIN_NEEDLESS};
    msec_t patience = pipeline_pause_grace(spec) + p->deadlines->pause_margin;
    if (!pipeline_wants_pause(spec))
        return (struct drain){DRAIN_WAITING, NULL, upgrade_step_began(p) + patience};
    if (drain_is_claimed(pipeline))
        return claimed(p, pipeline, record, patience);
    if (pause_stands(pipeline) && streq(phase, "Paused"))
        return timed_out(p, spec, proof_messages_left(pipeline, record));

    msec_t asked_at = child_changed_at(pipeline, record, p->now);
    struct drain drain = {DRAIN_WAITING, NULL, asked_at + patience};
    if (planner_overdue(p, drain.deadline))
        return (struct drain){DRAIN_FAILED,
                              planner_text(p, "is still not Paused %s past its grace period",
                                           duration_format(p->deadlines->pause_margin).text)};
    msec_t failed_since = time_at(record, "failedSince");
    if (streq(phase, "Failed") && failed_since && k8s_is_observed(pipeline))
        return failing(p, retry ? MAX(failed_since, asked_at) : failed_since, drain);
    return drain;
}

struct drain drain_of_own_child(struct planner *p)
{
    proof_seek(p);
    bool retry = upgrade_attempt(p->status) > 1 || p->role == ROLE_RETIRED;
    return drain_of(p, p->child, json_at(p->status, "child"), retry);
}

const char *drain_describe(struct planner *p, const json_t *pipeline, const struct drain *drain)
{
    return planner_text(p, "Pipeline %s %s", k8s_name(pipeline),
                        str_or(drain->cause, "has not drained, and loss is allowed"));
}

enum ruling drain_ruling(const struct drain *drain, enum change_class class, enum consent consent)
{
    if (drain->state == DRAIN_NEEDLESS || drain->state == DRAIN_DONE)
        return RULING_GO;
    if (consent == CONSENT_AT_ONCE)
        return RULING_GO_UNDRAINED;
    if (drain->state == DRAIN_WAITING)
        return RULING_WAIT;
    /* After a risky change the messages are still in their buffers. */
    bool may_go = consent == CONSENT_PROCEED || (consent == CONSENT_AUTO && class <= CHANGE_RISKY);
    return may_go ? RULING_GO_UNDRAINED : RULING_HOLD;
}
