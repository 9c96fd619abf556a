/* Reports the Pipelines that stand still with messages in their buffers, and when JetStream will
 * discard those: a stream keeps nothing for longer than its `maxAge`, read or not. */
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/streams.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/proof.h"
#include "rollout/plan/stages.h"

static bool is_paused_undrained(const json_t *pipeline)
{
    const char *phase = numaflow_phase(pipeline);
    if (!pipeline_wants_pause(json_at(pipeline, "spec"))) /* and Numaflow has yet to resume it */
        return streq(phase, "Paused") && !json_true_at(pipeline, "status", "drainedOnPause");
    return pipeline_has_ingested(pipeline) && str_in(phase, "Paused", "Failed") &&
           !drain_is_claimed(pipeline);
}

/* `record` is the Pipeline's. Nothing in its buffers is younger than `stopped_at`, which may be 0
 * if only the pause tells. Returns when it expires, or 0. */
static msec_t add_pipeline(struct planner *p, json_t *pipelines, const json_t *pipeline,
                           const json_t *record, msec_t stopped_at)
{
    const char *name = k8s_name(pipeline);
    msec_t times[] = {time_at(p->known, "backlog", "pipelines", name, "since"), stopped_at,
                      timestamp_parse(k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP))};
    msec_t since = p->now;
    for (size_t i = 0; i < COUNT(times); i++)
        since = times[i] ? MIN(since, times[i]) : since;
    msec_t max_age = isb_max_age(planner_get(p, STORE_ISBS, json_str_at(record, "isb")));
    json_put_at(pipelines, json_time(since), name, "since");
    return max_age ? since + max_age : 0;
}

static msec_t earlier(msec_t a, msec_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

void plan_backlog(struct planner *p)
{
    if (!p->kind->uses_isb)
        return;
    AUTO_JSON json_t *pipelines = json_object();
    msec_t expiry = 0;
    if (p->child && is_paused_undrained(p->child))
        expiry = add_pipeline(p, pipelines, p->child, json_at(p->status, "child"), 0);
    if (p->trial.strands)
        expiry = earlier(expiry, add_pipeline(p, pipelines, p->trial.child,
                                              json_at(p->status, "trial", "child"), 0));
    JSON_EACH (other, p->others) {
        const json_t *retirement = json_at(p->status, "retired", k8s_name(other));
        if (streq(json_str_at(retirement, "step"), "Parked") ||
            (retirement && json_at(p->known, "backlog", "pipelines", k8s_name(other))))
            expiry = earlier(expiry, add_pipeline(p, pipelines, other, json_at(retirement, "child"),
                                                  time_at(retirement, "since")));
    }

    json_t *backlog = NULL;
    if (json_object_size(pipelines) > 0)
        backlog = json_pack("{s:O, s:o*}", "pipelines", pipelines, "expiresAt", json_time(expiry));
    json_put_at(p->status, backlog, "backlog");
    if (p->trial.strands)
        p->kept =
            p->kept ? planner_text(p, "%s. %s", p->kept, p->trial.leftovers) : p->trial.leftovers;
}
