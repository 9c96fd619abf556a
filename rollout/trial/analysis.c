#include "rollout/trial/analysis.h"

#include "rollout/round/follow.h"

#define OWN_RUNS LABEL_PART_OF "=" PART_OF_VALUE

const struct k8s_resource argo_analysis_runs = {ARGO_API, "AnalysisRun", "analysisruns"};

bool analysis_is_wanted(const struct round *r)
{
    const json_t *templates = json_at(r->rollout->strategy, "analysis", "templates");
    return r->kind->pauses && json_array_size(templates) > 0 &&
           !(r->kind->uses_isb && r->config->settings.no_pipeline_analysis);
}

/* By name, or NULL. */
static const json_t *find_runs(struct round *r, const char *trial)
{
    struct sighting runs = follow_owned(r, &argo_analysis_runs, OWN_RUNS, OWN_RUNS, trial);
    if (runs.refusal && runs.refusal->status == HTTP_NOT_FOUND)
        round_fail(r, "AnalysisUnavailable",
                   "spec.strategy.analysis needs Argo Rollouts, but the cluster has no kind "
                   "AnalysisRun in " ARGO_API "; install it, or remove the analysis");
    else if (runs.refusal)
        round_report_refusal(r, "list AnalysisRuns", runs.refusal);
    return runs.objects;
}

bool analysis_is_possible(struct round *r, const struct child *promoted, const char *trial)
{
    bool skipped = json_true_at(r->rollout->strategy, "progressive", "forcePromote");
    return !analysis_is_wanted(r) || skipped ||
           (find_runs(r, trial) && templates_merge(r, promoted->name, trial));
}

static void create_run(struct round *r, const struct family *family, const char *name,
                       struct analysis_record *record)
{
    json_t *spec = templates_merge(r, family->promoted.name, family->trial.name);
    if (!spec) {
        *record = (struct analysis_record){0}; /* its time must not run out meanwhile */
        return;
    }
    if (!record->start)
        *record = (struct analysis_record){.run = name, .phase = "", .start = r->second};
    json_t *run = k8s_object_new(&argo_analysis_runs, r->namespace, name);
    json_put_at(run, json_incref(spec), "spec");
    k8s_set_label(run, LABEL_PART_OF, PART_OF_VALUE);
    k8s_set_controller(run, r->kind->child, family->trial.object);
    step_announce(round_write(r, K8S_CREATE, &argo_analysis_runs, name, run), NORMAL,
                  "AnalysisStarted", "Created AnalysisRun %s", name);
}

static struct analysis read_run(struct round *r, const struct child *trial, const json_t *run,
                                struct analysis_record *record)
{
    const char *name = k8s_name(run);
    record->phase = str_or(json_str_at(run, "status", "phase"), "");
    bool ended = str_in(record->phase, "Successful", "Failed", "Error", "Inconclusive");
    if (ended && !record->end)
        record->end = r->second;
    if (streq(record->phase, "Successful"))
        return (struct analysis){true};
    if (ended)
        return (struct analysis){false,
                                 round_text(r, "AnalysisRun %s ended as %s", name, record->phase)};

    msec_t timeout = r->config->settings.analysis_timeout;
    msec_t deadline = round_deadline(r, MAX(record->start, k8s_created_at(run)), timeout);
    if (round_overdue(r, deadline) && round_confirm(r, &argo_analysis_runs, name, NULL))
        return (struct analysis){false, round_text(r, "AnalysisRun %s did not end within %s", name,
                                                   duration_format(timeout).text)};
    round_wait_until(r, WAIT_ANALYSING, deadline, "Waiting for AnalysisRun %s to judge %s %s", name,
                     r->kind->noun, trial->name);
    return (struct analysis){0};
}

struct analysis analysis_follow(struct round *r, const struct family *family)
{
    if (!analysis_is_wanted(r))
        return (struct analysis){true};
    const struct child *trial = &family->trial;
    const char *name = round_text(r, "%s-%s", r->kind->variable, trial->name);
    const json_t *runs = find_runs(r, trial->name);
    const json_t *run = json_at(runs, name);
    struct analysis_record *record = &r->status->progressive.trial.assessment.analysis;
    if (run && record->start && k8s_is_controlled_by(run, trial->object))
        return read_run(r, trial, run, record);

    /* One from before a pause has measured that pause; another's is of an earlier child. */
    if (run && !k8s_deleted_at(run))
        round_write(r, K8S_DELETE, &argo_analysis_runs, name, k8s_delete_options(run));
    if (runs && !run)
        create_run(r, family, name, record);
    round_wait(r, WAIT_ANALYSIS_START, "Starting AnalysisRun %s", name);
    return (struct analysis){0};
}
