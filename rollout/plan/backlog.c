#include "rollout/plan/backlog.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/streams.h"
#include "rollout/observe/count.h"
#include "rollout/observe/proof.h"
#include "rollout/record/retirement.h"

/* Also one that Numaflow has yet to resume. A flag that has been refuted is cleared. */
static bool is_paused_undrained(const json_t *pipeline, const struct child_record *record)
{
    const char *phase = numaflow_phase(pipeline);
    bool stands_still = streq(phase, "Paused") ||
                        (streq(phase, "Failed") && pipeline_wants_pause(json_at(pipeline, "spec")));
    return stands_still && pipeline_has_ingested(pipeline) && !drain_is_reported(pipeline, record);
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
    msec_t paused_at = pipeline_paused_at(pipeline);
    msec_t since = earlier(earlier(backlog_since(&r->stored->backlog, name), stopped_at),
                           earlier(paused_at, r->now));
    msec_t max_age = isb_max_age(round_get(r, STORE_ISBS, record->isb));
    struct backlog_record *backlog = &r->status->backlog;
    backlog_add(pipelines, name, since);
    backlog->pipelines = pipelines;
    backlog->expires_at = earlier(backlog->expires_at, max_age ? since + max_age : 0);
}

static void add_count(struct round *r, const struct count_record *count)
{
    struct backlog_record *backlog = &r->status->backlog;
    backlog->no_count |= count->asked_at && !count_is_known(count);
    if (!count->counted_at)
        return;
    json_t *by_vertex = round_keep(r, json_object());
    json_object_update(by_vertex, (json_t *)backlog->by_vertex);
    JSON_EACH_MEMBER (name, held, count->by_vertex) {
        int64_t more = MIN(MAX(json_int_or(held, 0), 0), INT32_MAX);
        json_put_at(by_vertex, json_integer(json_int_at(by_vertex, name) + more), name);
    }
    backlog->by_vertex = json_object_size(by_vertex) > 0 ? by_vertex : NULL;
    backlog->messages = round_keep(r, json_integer(count_within(by_vertex, NULL)));
    backlog->falls_per_minute += count_falls_per_minute(count);
    backlog->empty_at = MAX(backlog->empty_at, count_empty_at(count));
    backlog->counted_at = earlier(backlog->counted_at, count->counted_at);
}

void backlog_report(struct round *r, struct family *family)
{
    const struct child *promoted = &family->promoted;
    json_t *pipelines = round_keep(r, json_object());
    r->status->backlog = (struct backlog_record){0};
    add_count(r, &promoted->record->count);
    add_count(r, &family->trial.record->count);
    if (promoted->object && is_paused_undrained(promoted->object, promoted->record))
        add_pipeline(r, pipelines, promoted->object, promoted->record, 0);
    JSON_EACH (other, family->others) {
        struct retirement old = retirement_read(r->status, k8s_name(other));
        add_count(r, &old.child.record.count);
        if (old.step == RETIREMENT_PARKED ||
            (old.source && (is_paused_undrained(other, &old.child.record) ||
                            backlog_since(&r->stored->backlog, k8s_name(other)))))
            add_pipeline(r, pipelines, other, &old.child.record, old.since);
    }
    const struct child *trial = &family->trial;
    if (family->findings.strands ||
        (trial->object && is_paused_undrained(trial->object, trial->record)))
        add_pipeline(r, pipelines, trial->object, trial->record, 0);
    if (!family->findings.strands)
        return;
    const char *leftovers = family->findings.leftovers;
    r->remarks.kept =
        r->remarks.kept ? round_text(r, "%s. %s", r->remarks.kept, leftovers) : leftovers;
}
