#include "rollout/observe/proof.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/daemon.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/stages.h"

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

/* What is known of this pause, or NULL. Until it has a stamp, the generation tells it from others.
 */
static json_t *evidence_in(const json_t *record, const json_t *pipeline)
{
    json_t *evidence = json_at(record, "drain");
    const char *stamp = json_str_at(evidence, "pause");
    bool current = stamp ? streq(stamp, stamp_of(pipeline))
                         : json_int_at(evidence, "generation") == k8s_generation(pipeline);
    return current && pipeline_wants_pause(json_at(pipeline, "spec")) ? evidence : NULL;
}

enum proof proof_of(const json_t *pipeline, const json_t *record)
{
    const json_t *proved = json_at(evidence_in(record, pipeline), "proved");
    if (!proved)
        return PROOF_PENDING;
    return json_is_true(proved) ? PROOF_HOLDS : PROOF_FAILS;
}

int64_t proof_messages_left(const json_t *pipeline, const json_t *record)
{
    return json_int_at(evidence_in(record, pipeline), "left");
}

/* Takes the reference to `value`. */
static void note(struct planner *p, const char *key, json_t *value)
{
    json_t *record = json_at(p->status, "child");
    const char *stamp = stamp_of(p->child);
    json_put_at(record, value, "drain", key);
    json_put_at(record, json_string(stamp), "drain", "pause");
    json_put_at(record, stamp ? NULL : json_integer(k8s_generation(p->child)), "drain",
                "generation");
}

/* Returns false if there is no count, or not yet. */
static bool count(struct planner *p, struct buffer_counts *ret)
{
    const char *name = k8s_name(p->child);
    struct k8s_request request = {
        K8S_CALL, &k8s_services, .name = planner_text(p, DAEMON_SERVICE, name), .port = DAEMON_PORT,
        .route = planner_text(p, DAEMON_BUFFERS_ROUTE, name)};
    const struct answer *answer = planner_probe(p, request, stamp_of(p->child));
    return answer && daemon_read_counts(answer->object, ret);
}

/* Empty buffers prove nothing while a source may still fill them. */
static bool sources_are_down(struct planner *p)
{
    msec_t linger = pipeline_source_linger(json_at(p->child, "spec"));
    return planner_overdue(p, timestamp_parse(stamp_of(p->child)) + MAX(linger, SOURCE_EXIT_TIME));
}

void proof_seek(struct planner *p)
{
    const json_t *evidence = evidence_in(json_at(p->status, "child"), p->child);
    if (!drain_is_claimed(p->child) || json_true_at(evidence, "proved") ||
        json_at(evidence, "left"))
        return;

    bool flag_is_fresh = json_true_at(evidence, "seenUndrained");
    bool may_count = flag_is_fresh || sources_are_down(p);
    struct buffer_counts counts = {0};
    bool counted = may_count && count(p, &counts);
    if (!may_count || p->halted)
        return;

    bool refuted = counts.fullest > (flag_is_fresh ? DAEMON_IDLE_COUNT : 0);
    note(p, "proved", json_boolean(!refuted && (counted || flag_is_fresh)));
    if (refuted)
        note(p, "left", json_integer(counts.total));
}

/* Only a resume makes Numaflow clear it, and others read it too. */
static void clear_flag(struct planner *p)
{
    json_t *patch = json_pack("{s:{s:n}}", "status", "drainedOnPause");
    struct step *step = planner_write(p, K8S_PATCH_STATUS, p->kind->child, k8s_name(p->child),
                                      k8s_patch_for(p->child, patch));
    step_announce(step, NORMAL, "DrainFlagCleared",
                  "Cleared drainedOnPause of Pipeline %s, which is not drained",
                  k8s_name(p->child));
    p->child_edited |= step != NULL;
}

void plan_proof(struct planner *p)
{
    if (!p->kind->uses_isb || !p->child)
        return;
    json_t *record = json_at(p->status, "child");
    bool premature = is_flagged(p->child) && str_in(numaflow_phase(p->child), "Running", "Pausing");
    if (premature || !evidence_in(record, p->child))
        json_remove_at(record, "drain");
    if (!is_flagged(p->child) && pipeline_wants_pause(json_at(p->child, "spec")))
        note(p, "seenUndrained", json_true());
    else if (json_at(record, "drain")) /* to tie it to the stamp */
        note(p, "pause", NULL);

    if (p->request.ids) /* whoever asks reads the result here */
        proof_seek(p);
    bool refuted = is_flagged(p->child) && proof_messages_left(p->child, record) > 0;
    if ((premature || refuted) && !p->suspended)
        clear_flag(p);
}
