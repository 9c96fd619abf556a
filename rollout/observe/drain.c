#include "rollout/observe/drain.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/numaflow/vertex.h"
#include "rollout/observe/count.h"
#include "rollout/observe/proof.h"

enum {
    /* Times the default grace period, this outlasts the minute after which JetStream offers a
     * message again that a pod had in hand when it died, or the start of a pod. */
    BENEFIT_OF_DOUBT = 4
};

static struct drain inconclusive(const char *cause)
{
    return (struct drain){DRAIN_FAILED, cause, .is_inconclusive = true};
}

/* `what`, and what is known of the messages. */
static const char *with_count(struct round *r, const struct drainee *it, const char *what)
{
    const struct count_record *count = &it->record->count;
    const char *stopped = scale_stopped_vertex(json_at(it->pipeline, "spec"));
    int64_t refuting = proof_in(it->record, it->pipeline).left;
    if (count_is_known(count))
        return round_text(r, "%s: %s", what, count_describe(r, count));
    if (refuting)
        return round_text(r, "%s, and holds %s", what, count_text(r, refuting));
    return stopped ? round_text(r, "%s, as vertex %s is scaled to zero", what, stopped)
                   : round_text(r, "%s, and its daemon gives no count", what);
}

static msec_t linger_of(const struct drainee *it)
{
    return pipeline_source_linger(json_at(it->pipeline, "spec"));
}

static struct drain over_limit(struct round *r, const struct drainee *it)
{
    const char *what = round_text(r, "did not drain within its limit of %s",
                                  duration_format(drain_limit(r, it->rollout)).text);
    return (struct drain){DRAIN_FAILED, with_count(r, it, what)};
}

/* Numaflow has ended the pause. One that was somebody else's, or has ended early, does not show
 * what a drain can do. */
static struct drain ended(struct round *r, const struct drainee *it)
{
    msec_t began = pipeline_paused_at(it->pipeline);
    if (began + SECOND >= it->upgrade->since &&
        r->now >= began + linger_of(it) + drain_limit(r, it->rollout))
        return over_limit(r, it);
    return inconclusive(with_count(r, it, "is Paused, and not drained"));
}

static struct drain claimed(struct round *r, const struct drainee *it, msec_t patience)
{
    struct drain_record proof = proof_in(it->record, it->pipeline);
    if (proof.left > 0)
        return ended(r, it);

    msec_t since =
        MAX(child_changed_at(it->pipeline, it->record, r->now), r->input->cluster->active_since);
    /* The claim may end a drain that took long, and is no older than the last count of that. */
    since = MAX(since, MAX(it->upgrade->since, it->record->count.asked_at));
    msec_t deadline = round_deadline(r, since, patience);
    if (proof.proved == UNKNOWN && !round_overdue(r, deadline))
        return (struct drain){DRAIN_WAITING, NULL, deadline};
    return inconclusive("is marked as drained, but that may date from an earlier pause, and its "
                        "daemon gives no count");
}

/* How long the count may stand still. */
static msec_t patience_of(const struct drainee *it)
{
    const struct count_record *count = &it->record->count;
    bool in_doubt = !count_is_known(count) || (count->in_hand && !count->trouble_lasts) ||
                    streq(count->trouble, VERTEX_IS_STARTING);
    bool is_patient = it->stake != STAKE_NOTHING && in_doubt;
    return pipeline_pause_grace(it->rollout->spec) * (is_patient ? BENEFIT_OF_DOUBT : 1);
}

/* Only a count shows that a drain has stalled, unless none comes. Numaflow then gets the time for
 * one more look of its own. */
static struct drain by_count(struct round *r, const struct drainee *it, msec_t began)
{
    const struct count_record none = {.began = began};
    const struct count_record *count =
        it->record->count.began == began ? &it->record->count : &none;
    msec_t patience = patience_of(it);
    msec_t stalls_at =
        round_deadline(r, count_quiet_since(count, json_at(it->pipeline, "spec")), patience);
    msec_t last_look = r->deadlines->pause_margin / 4;
    if (!count_is_known(count)) {
        const char *what = round_text(r, "did not drain within %s", duration_format(patience).text);
        return round_overdue(r, stalls_at + last_look)
                   ? (struct drain){DRAIN_FAILED, with_count(r, it, what)}
                   : (struct drain){DRAIN_WAITING, NULL, stalls_at + last_look};
    }
    msec_t stale_at = round_deadline(r, MAX(count_due_at(count), round_sees_since(r)), last_look);
    if (count->counted_at <= stalls_at && !round_overdue(r, MAX(stalls_at, stale_at)))
        return (struct drain){DRAIN_WAITING, NULL, stalls_at};
    const char *what = round_text(r, "has not drained for %s", duration_format(patience).text);
    return (struct drain){DRAIN_FAILED, with_count(r, it, what)};
}

/* A wait that ends at `deadline` too. */
static struct drain until(struct drain drain, msec_t deadline)
{
    drain.deadline = drain.deadline ? MIN(drain.deadline, deadline) : deadline;
    return drain;
}

static struct drain before_pause(struct round *r, const struct drainee *it)
{
    msec_t began = stop_began(r, it->pipeline, it->record);
    if (!began)
        return (struct drain){DRAIN_WAITING, NULL,
                              (it->upgrade->since ? it->upgrade->since : r->now) + linger_of(it) +
                                  patience_of(it)};
    struct drain drain = by_count(r, it, began);
    msec_t limit = round_deadline(r, began, linger_of(it) + drain_limit(r, it->rollout));
    /* With no count, only a pause can tell whether it has drained. */
    if (it->record->emptied == k8s_generation(it->pipeline) ||
        (drain.state == DRAIN_FAILED && !count_is_known(&it->record->count)))
        return (struct drain){DRAIN_WAITING, NULL, limit, .pause_is_due = true};
    return drain.state == DRAIN_WAITING && round_overdue(r, limit) ? over_limit(r, it)
                                                                   : until(drain, limit);
}

static struct drain failing(struct round *r, const struct drainee *it, msec_t asked_at)
{
    msec_t failed_since = it->record->failed_since;
    msec_t deadline = round_deadline(r, it->retry ? MAX(failed_since, asked_at) : failed_since,
                                     it->failure_limit);
    if (round_overdue(r, deadline))
        return inconclusive(round_text(r, "has been Failed for over %s, and cannot drain",
                                       duration_format(it->failure_limit).text));
    return (struct drain){DRAIN_WAITING, NULL, deadline};
}

static struct drain pausing(struct round *r, const struct drainee *it, msec_t patience)
{
    const json_t *pipeline = it->pipeline;
    msec_t asked_at = child_changed_at(pipeline, it->record, r->now);
    msec_t grace = pipeline_pause_grace(json_at(pipeline, "spec"));
    msec_t ends = round_deadline(
        r, asked_at, pause_stands(pipeline) ? grace + r->deadlines->pause_margin : patience);
    if (round_overdue(r, ends))
        return inconclusive(round_text(r, "is still not Paused %s past its grace period",
                                       duration_format(r->deadlines->pause_margin).text));
    if (streq(numaflow_phase(pipeline), "Failed") && it->record->failed_since &&
        k8s_is_observed(pipeline))
        return until(failing(r, it, asked_at), ends);
    if (!pause_stands(pipeline))
        return (struct drain){DRAIN_WAITING, NULL, ends};
    msec_t began = pipeline_paused_at(pipeline);
    return until(by_count(r, it, began), began + grace);
}

/* Where messages are given up, what can still be saved is waited for. A source that is restarted
 * before a reduce needs the rest that a pause gives it. */
static bool is_hopeless(const struct drainee *it)
{
    const json_t *spec = json_at(it->pipeline, "spec");
    return count_is_known(&it->record->count) && it->record->count.trouble_lasts &&
           (it->stake == STAKE_HOLD ||
            (it->stake == STAKE_NOTHING &&
             (!pipeline_source_rest(spec) || pause_stands(it->pipeline))));
}

struct drain drain_of(struct round *r, const struct drainee *it)
{
    const json_t *pipeline = it->pipeline;
    if (!pipeline_has_ingested(pipeline))
        return (struct drain){DRAIN_NEEDLESS};
    if (pause_stands(pipeline) && proof_in(it->record, pipeline).proved == KNOWN_TRUE)
        return (struct drain){DRAIN_DONE};
    msec_t patience =
        linger_of(it) + pipeline_pause_grace(it->rollout->spec) + r->deadlines->pause_margin;
    if (drain_is_claimed(pipeline))
        return claimed(r, it, patience);
    if (is_hopeless(it))
        return (struct drain){DRAIN_FAILED, with_count(r, it, "cannot drain")};
    if (!pipeline_wants_pause(json_at(pipeline, "spec")))
        return before_pause(r, it);
    if (pause_stands(pipeline) && streq(numaflow_phase(pipeline), "Paused"))
        return ended(r, it);
    return pausing(r, it, patience);
}

struct drain drain_of_own_child(struct round *r, struct child *child)
{
    bool retired = child->role == ROLE_RETIRED;
    proof_seek(r, child);
    if (child->pause.has_emptied)
        return (struct drain){DRAIN_DONE};
    return drain_of(r, &(struct drainee){child->object, r->rollout, child->record, child->upgrade,
                                         retired || upgrade_attempt(child->upgrade) > 1,
                                         retired ? r->config->settings.recycling.failure_wait
                                                 : r->deadlines->failure,
                                         child->pause.stake});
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

enum stake drain_stake(enum change_class class, enum consent consent)
{
    if (drain_ruling(&(struct drain){DRAIN_FAILED}, class, consent) == RULING_HOLD)
        return STAKE_HOLD;
    return class > CHANGE_RISKY ? STAKE_LOSS : STAKE_NOTHING;
}
