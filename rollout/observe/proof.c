#include "rollout/observe/proof.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/count.h"

/* For a source that heeds SIGTERM. */
#define SOURCE_EXIT_TIME (2 * SECOND)

#define LONGEST_SILENCE HOUR

static const char *stamp_of(const json_t *pipeline)
{
    return k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP);
}

static bool is_flagged(const json_t *pipeline)
{
    return json_true_at(pipeline, "status", "drainedOnPause");
}

/* A resume takes the stamp off first, and Numaflow can write back a stale status after it. So
 * without the stamp, neither the phase nor the flag proves that the sources are down. */
bool pause_stands(const json_t *pipeline)
{
    return pipeline_wants_pause(json_at(pipeline, "spec")) && k8s_is_observed(pipeline) &&
           stamp_of(pipeline);
}

bool drain_is_claimed(const json_t *pipeline)
{
    return pause_stands(pipeline) && is_flagged(pipeline) &&
           str_in(numaflow_phase(pipeline), "Paused", "Failed");
}

struct drain_record proof_in(const struct child_record *record, const json_t *pipeline)
{
    const struct drain_record *drain = &record->drain;
    bool current = drain->pause ? streq(drain->pause, stamp_of(pipeline))
                                : drain->generation == k8s_generation(pipeline);
    return current && pipeline_wants_pause(json_at(pipeline, "spec")) ? *drain
                                                                      : (struct drain_record){0};
}

bool drain_is_reported(const json_t *pipeline, const struct child_record *record)
{
    return is_flagged(pipeline) || proof_in(record, pipeline).proved == KNOWN_TRUE;
}

bool proof_is_wanting(const json_t *pipeline, const struct child_record *record)
{
    struct drain_record drain = proof_in(record, pipeline);
    return drain_is_claimed(pipeline) && drain.proved == KNOWN_FALSE && !drain.left;
}

static void tie_to_pause(const struct child *child)
{
    struct drain_record *drain = &child->record->drain;
    drain->pause = stamp_of(child->object);
    drain->generation = drain->pause ? 0 : k8s_generation(child->object);
}

/* Empty buffers prove nothing while a source may still fill them. */
static bool sources_are_down(struct round *r, const struct child *child)
{
    msec_t linger = pipeline_source_linger(child_spec(child));
    return round_overdue(r, pipeline_paused_at(child->object) + MAX(linger, SOURCE_EXIT_TIME));
}

static void conclude(const struct round *r, const struct child *child, bool proved, int64_t left)
{
    child->record->drain.proved = proved ? KNOWN_TRUE : KNOWN_FALSE;
    child->record->drain.left = left;
    child->record->drain.proved_at = proved ? r->second : 0;
    tie_to_pause(child);
    if (!left) /* or it would go on telling of messages that Numaflow says are gone */
        child->record->count = (struct count_record){0};
}

/* Nothing tells when a daemon is back, so it is asked ever more seldom, and not for ever. */
static void ask_again_later(struct round *r, const struct child *child)
{
    msec_t waited = r->now - MAX(child->record->changed_at, child->upgrade->since);
    if (waited < LONGEST_SILENCE)
        round_wake_at(r, r->now + MIN(MAX(waited, SECOND), LONGEST_SILENCE - waited));
}

static void check_claim(struct round *r, const struct child *child, bool flag_is_fresh)
{
    bool may_count = flag_is_fresh || sources_are_down(r, child);
    struct buffer_counts counts = {0};
    bool counted = may_count && count_now(r, child, stamp_of(child->object), &counts);
    if (!may_count || r->halted)
        return;
    if (!counted && !flag_is_fresh)
        ask_again_later(r, child);
    bool refuted = counts.fullest > (flag_is_fresh ? DAEMON_IDLE_COUNT : 0);
    conclude(r, child, !refuted && (counted || flag_is_fresh), refuted ? counts.total : 0);
}

/* While Numaflow has not deployed the spec, that does not say which buffers there are. */
static void count_pause(struct round *r, struct child *child)
{
    const json_t *pipeline = child->object;
    int64_t emptied = child->record->emptied;
    if (emptied && k8s_generation(pipeline) == emptied + 1) { /* the pause is the only edit since */
        conclude(r, child, true, 0);
        return;
    }
    child->pause.has_emptied = count_follow(r, child, pipeline_paused_at(pipeline)) &&
                               numaflow_has_deployed(pipeline) &&
                               !streq(numaflow_phase(pipeline), "Running");
    if (child->pause.has_emptied && !child->pause.awaited)
        conclude(r, child, true, 0);
}

/* The record is made before the write that stops them, which may come much later. Once a count has
 * begun, no further edit sets the clock back. */
msec_t stop_began(const struct round *r, const json_t *pipeline, const struct child_record *record)
{
    if (!record->stopping_since || !scale_stops_sources(json_at(pipeline, "spec")))
        return 0;
    return record->count.began > record->stopping_since
               ? record->count.began
               : MAX(record->stopping_since, child_changed_at(pipeline, record, r->now));
}

/* The sources get their time from when Numaflow is first seen to have told them to stop, unless
 * that takes too long. */
static void count_before_pause(struct round *r, struct child *child)
{
    struct child_record *record = child->record;
    msec_t began = stop_began(r, child->object, record);
    if (!began)
        return;
    bool deployed = numaflow_has_deployed(child->object);
    bool is_early = !deployed && r->now < record->stopping_since + r->deadlines->pause_margin;
    if (count_follow(r, child, is_early || record->count.is_early ? r->second : began) && deployed)
        record->emptied = k8s_generation(child->object);
    record->count.is_early = is_early;
}

void proof_seek(struct round *r, struct child *child)
{
    const json_t *pipeline = child->object;
    struct drain_record known = proof_in(child->record, pipeline);
    if (known.proved == KNOWN_TRUE || !pipeline_has_ingested(pipeline))
        return;
    if (drain_is_claimed(pipeline) && !known.left) {
        check_claim(r, child, known.seen_undrained);
        if (child->record->drain.left && !r->halted) /* so that its cost can be told */
            count_pause(r, child);
    } else if (pause_stands(pipeline)) {
        count_pause(r, child);
    } else if (!child_is_paused(child)) {
        count_before_pause(r, child);
    }
}

static bool is_premature(const json_t *pipeline)
{
    return is_flagged(pipeline) && str_in(numaflow_phase(pipeline), "Running", "Pausing");
}

void proof_follow(struct round *r, struct child *child)
{
    const json_t *pipeline = child->object;
    if (!pipeline)
        return;
    struct drain_record *drain = &child->record->drain;
    *drain = is_premature(pipeline) ? (struct drain_record){0} : proof_in(child->record, pipeline);
    drain->seen_undrained |= !is_flagged(pipeline) && child_is_paused(child);
    if (drain->source || drain->seen_undrained)
        tie_to_pause(child);

    /* The count of a change that is held is kept, to show what holds it. */
    bool is_upgrades = upgrade_is_approaching(child->upgrade);
    bool has_no_pods = child->role == ROLE_TRIAL && scale_stopped_vertex(child_spec(child));
    if (!child_is_paused(child) && !child->record->stopping_since && !is_upgrades && !has_no_pods)
        child->record->count = (struct count_record){0};

    /* Whoever asks for a pause reads the result here. For status alone, a daemon is asked once. */
    if (child->request.ids || child->record->emptied ||
        (child_is_paused(child) && child->upgrade->step == UPGRADE_NONE &&
         !proof_is_wanting(pipeline, child->record)))
        proof_seek(r, child);
}

bool proof_refutes_flag(const struct child *child)
{
    return is_premature(child->object) ||
           (is_flagged(child->object) && child->record->drain.left > 0);
}
