#include "rollout/plan/backlog.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/streams.h"
#include "rollout/record/retirement.h"

/* Also one that Numaflow has yet to resume. A flag that has been refuted is cleared. */
static bool is_paused_undrained(const json_t *pipeline)
{
    const char *phase = numaflow_phase(pipeline);
    bool stands_still = streq(phase, "Paused") ||
                        (streq(phase, "Failed") && pipeline_wants_pause(json_at(pipeline, "spec")));
    return stands_still && pipeline_has_ingested(pipeline) &&
           !json_true_at(pipeline, "status", "drainedOnPause");
}

static msec_t earlier(msec_t a, msec_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

/* Nothing in its buffers is younger than `stopped_at`, which may be 0 if only the pause tells. */
static void add_pipeline(struct round *r, json_t *pipelines, const json_t *pipeline,
                         const struct child_record *record, msec_t stopped_at)
{
    const char *name = k8s_name(pipeline);
    msec_t paused_at = timestamp_parse(k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP));
    msec_t since = earlier(earlier(backlog_since(&r->stored->backlog, name), stopped_at),
                           earlier(paused_at, r->now));
    msec_t max_age = isb_max_age(round_get(r, STORE_ISBS, record->isb));
    struct backlog_record *backlog = &r->status->backlog;
    backlog_add(pipelines, name, since);
    backlog->pipelines = pipelines;
    backlog->expires_at = earlier(backlog->expires_at, max_age ? since + max_age : 0);
}

void backlog_report(struct round *r, struct family *family)
{
    const struct child *promoted = &family->promoted;
    json_t *pipelines = round_keep(r, json_object());
    r->status->backlog = (struct backlog_record){0};
    if (promoted->object && is_paused_undrained(promoted->object))
        add_pipeline(r, pipelines, promoted->object, promoted->record, 0);
    JSON_EACH (other, family->others) {
        struct retirement old = retirement_read(r->status, k8s_name(other));
        if (old.step == RETIREMENT_PARKED ||
            (old.source &&
             (is_paused_undrained(other) || backlog_since(&r->stored->backlog, k8s_name(other)))))
            add_pipeline(r, pipelines, other, &old.child.record, old.since);
    }
    const struct child *trial = &family->trial;
    if (family->findings.strands || (trial->object && is_paused_undrained(trial->object)))
        add_pipeline(r, pipelines, trial->object, trial->record, 0);
    if (!family->findings.strands)
        return;
    const char *leftovers = family->findings.leftovers;
    r->remarks.kept =
        r->remarks.kept ? round_text(r, "%s. %s", r->remarks.kept, leftovers) : leftovers;
}
