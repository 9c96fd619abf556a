#include "rollout/observe/drain.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/proof.h"

static struct drain timed_out(struct round *r, const json_t *spec, int64_t left)
{
    const char *stopped = scale_stopped_vertex(spec);
    const char *why = stopped ? round_text(r, ", as vertex %s is scaled to zero", stopped) : "";
    const char *rest = left ? round_text(r, " (%lld messages are left)", (long long)left) : "";
    return (struct drain){DRAIN_FAILED,
                          round_text(r, "did not drain within its grace period of %s%s%s",
                                     duration_format(pipeline_pause_grace(spec)).text, why, rest)};
}

static struct drain claimed(struct round *r, const struct drainee *it, msec_t patience)
{
    struct drain_record proof = proof_in(it->record, it->pipeline);
    if (proof.proved == KNOWN_TRUE)
        return (struct drain){DRAIN_DONE};
    if (proof.left > 0)
        return timed_out(r, json_at(it->pipeline, "spec"), proof.left);

    msec_t since =
        MAX(child_changed_at(it->pipeline, it->record, r->now), r->input->cluster->active_since);
    since = MAX(since, it->upgrade->since);
    msec_t deadline = round_deadline(r, since, patience);
    if (proof.proved == UNKNOWN && !round_overdue(r, deadline))
        return (struct drain){DRAIN_WAITING, NULL, deadline};
    return (struct drain){DRAIN_FAILED, "is marked as drained, but that may date from an earlier "
                                        "pause, and its daemon gives no count"};
}

static struct drain pausing(struct round *r, const struct drainee *it, msec_t patience)
{
    msec_t asked_at = child_changed_at(it->pipeline, it->record, r->now);
    msec_t failed_since = it->record->failed_since;
    msec_t ends = round_deadline(r, asked_at, patience);
    if (round_overdue(r, ends))
        return (struct drain){DRAIN_FAILED,
                              round_text(r, "is still not Paused %s past its grace period",
                                         duration_format(r->deadlines->pause_margin).text)};
    if (!streq(numaflow_phase(it->pipeline), "Failed") || !failed_since ||
        !k8s_is_observed(it->pipeline))
        return (struct drain){DRAIN_WAITING, NULL, ends};

    msec_t deadline = round_deadline(r, it->retry ? MAX(failed_since, asked_at) : failed_since,
                                     it->failure_limit);
    if (round_overdue(r, deadline))
        return (struct drain){DRAIN_FAILED,
                              round_text(r, "has been Failed for over %s, and cannot drain",
                                         duration_format(it->failure_limit).text)};
    return (struct drain){DRAIN_WAITING, NULL, MIN(ends, deadline)};
}

struct drain drain_of(struct round *r, const struct drainee *it)
{
    const json_t *spec = json_at(it->pipeline, "spec");
    if (!pipeline_has_ingested(it->pipeline))
        return (struct drain){DRAIN_NEEDLESS};
    msec_t patience = pipeline_pause_grace(spec) + r->deadlines->pause_margin;
    if (!pipeline_wants_pause(spec))
        return (struct drain){DRAIN_WAITING, NULL,
                              (it->upgrade->since ? it->upgrade->since : r->now) + patience};
    if (drain_is_claimed(it->pipeline))
        return claimed(r, it, patience);
    if (pause_stands(it->pipeline) && streq(numaflow_phase(it->pipeline), "Paused"))
        return timed_out(r, spec, proof_in(it->record, it->pipeline).left);
    return pausing(r, it, patience);
}

struct drain drain_of_own_child(struct round *r, const struct child *child)
{
    bool retired = child->role == ROLE_RETIRED;
    proof_seek(r, child);
    return drain_of(r, &(struct drainee){child->object, child->record, child->upgrade,
                                         retired || upgrade_attempt(child->upgrade) > 1,
                                         retired ? r->config->settings.recycling.failure_wait
                                                 : r->deadlines->failure});
}

const char *drain_describe(struct round *r, const json_t *pipeline, const struct drain *drain)
{
    return round_text(r, "Pipeline %s %s", k8s_name(pipeline),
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
