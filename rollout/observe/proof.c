#include "rollout/observe/proof.h"

#include "rollout/numaflow/daemon.h"
#include "rollout/numaflow/pipeline.h"

/* For a source that heeds SIGTERM. */
#define SOURCE_EXIT_TIME (2 * SECOND)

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

static void tie_to_pause(const struct child *child)
{
    struct drain_record *drain = &child->record->drain;
    drain->pause = stamp_of(child->object);
    drain->generation = drain->pause ? 0 : k8s_generation(child->object);
}

/* Returns false if there is no count, or not yet. */
static bool count(struct round *r, const struct child *child, struct buffer_counts *ret)
{
    const char *name = child->name;
    struct k8s_request request = {K8S_CALL, &k8s_services,
                                  .name = round_text(r, DAEMON_SERVICE, name), .port = DAEMON_PORT,
                                  .route = round_text(r, DAEMON_BUFFERS_ROUTE, name)};
    const struct answer *answer = round_probe(r, request, stamp_of(child->object));
    return answer && daemon_read_counts(answer->object, ret);
}

/* Empty buffers prove nothing while a source may still fill them. */
static bool sources_are_down(struct round *r, const struct child *child)
{
    msec_t linger = pipeline_source_linger(child_spec(child));
    return round_overdue(r,
                         timestamp_parse(stamp_of(child->object)) + MAX(linger, SOURCE_EXIT_TIME));
}

void proof_seek(struct round *r, const struct child *child)
{
    struct drain_record known = proof_in(child->record, child->object);
    if (!drain_is_claimed(child->object) || known.proved == KNOWN_TRUE || known.left)
        return;

    bool flag_is_fresh = known.seen_undrained;
    bool may_count = flag_is_fresh || sources_are_down(r, child);
    struct buffer_counts counts = {0};
    bool counted = may_count && count(r, child, &counts);
    if (!may_count || r->halted)
        return;

    bool refuted = counts.fullest > (flag_is_fresh ? DAEMON_IDLE_COUNT : 0);
    child->record->drain.proved = !refuted && (counted || flag_is_fresh) ? KNOWN_TRUE : KNOWN_FALSE;
    child->record->drain.left = refuted ? counts.total : 0;
    tie_to_pause(child);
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

    if (child->request.ids) /* whoever asks reads the result here */
        proof_seek(r, child);
}

bool proof_refutes_flag(const struct child *child)
{
    return is_premature(child->object) ||
           (is_flagged(child->object) && child->record->drain.left > 0);
}
