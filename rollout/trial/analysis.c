#include "rollout/trial/analysis.h"

#include "rollout/plan/trial_record.h"
#include "rollout/round/follow.h"

#define ARGO "argoproj.io/v1alpha1"
#define OWN_RUNS LABEL_PART_OF "=" PART_OF_VALUE

const struct k8s_resource argo_analysis_runs = {ARGO, "AnalysisRun", "analysisruns"};
const struct k8s_resource argo_analysis_templates = {ARGO, "AnalysisTemplate", "analysistemplates"};
const struct k8s_resource argo_cluster_analysis_templates = {ARGO, "ClusterAnalysisTemplate",
                                                             "clusteranalysistemplates", true};

bool analysis_is_wanted(const struct planner *p)
{
    const json_t *templates = json_at(p->rollout, "spec", "strategy", "analysis", "templates");
    return p->kind->pauses && json_array_size(templates) > 0 &&
           !(p->kind->uses_isb && p->config->settings.no_pipeline_analysis);
}

/* By name, or NULL. */
static const json_t *find_runs(struct planner *p, const char *trial)
{
    struct sighting runs = follow_owned(p, &argo_analysis_runs, OWN_RUNS, OWN_RUNS, trial);
    if (runs.refusal && runs.refusal->status == HTTP_NOT_FOUND)
        planner_fail(p, "AnalysisUnavailable",
                     "spec.strategy.analysis needs Argo Rollouts, but the cluster has no kind "
                     "AnalysisRun in " ARGO "; install it, or remove the analysis");
    else if (runs.refusal)
        planner_report_refusal(p, "list AnalysisRuns", runs.refusal);
    return runs.objects;
}

bool analysis_is_possible(struct planner *p, const char *trial)
{
    bool skipped = json_true_at(p->rollout, "spec", "strategy", "progressive", "forcePromote");
    return !analysis_is_wanted(p) || skipped ||
           (find_runs(p, trial) && analysis_merge_templates(p, trial));
}

static void create_run(struct planner *p, const char *name)
{
    json_t *spec = analysis_merge_templates(p, k8s_name(p->trial.child));
    if (!spec) {
        json_remove_at(trial_report(p), "analysis"); /* its time must not run out meanwhile */
        return;
    }
    json_t *run = k8s_object_new(&argo_analysis_runs, p->namespace, name);
    json_put_at(run, json_incref(spec), "spec");
    k8s_set_label(run, LABEL_PART_OF, PART_OF_VALUE);
    k8s_set_controller(run, p->kind->child, p->trial.child);
    step_announce(planner_write(p, K8S_CREATE, &argo_analysis_runs, name, run), NORMAL,
                  "AnalysisStarted", "Created AnalysisRun %s", name);
}

static struct analysis read_run(struct planner *p, const json_t *run, json_t *record)
{
    const char *phase = str_or(json_str_at(run, "status", "phase"), "");
    bool ended = str_in(phase, "Successful", "Failed", "Error", "Inconclusive");
    json_put_at(record, json_message("%s", phase), "phase");
    if (ended && !json_at(record, "endTime"))
        json_put_at(record, json_time(p->now), "endTime");
    if (streq(phase, "Successful"))
        return (struct analysis){true};
    const char *outcome = planner_text(p, "AnalysisRun %s ended as %s", k8s_name(run), phase);
    if (ended)
        return (struct analysis){.failure = outcome};

    msec_t timeout = p->config->settings.analysis_timeout;
    msec_t deadline = MAX(time_at(record, "startTime"), k8s_created_at(run)) + timeout;
    if (planner_overdue(p, deadline))
        return (struct analysis){.failure =
                                     planner_text(p, "AnalysisRun %s did not end within %s",
                                                  k8s_name(run), duration_format(timeout).text)};
    planner_wait(p, "Analysing", deadline, "Waiting for AnalysisRun %s to judge %s %s",
                 k8s_name(run), p->kind->noun, k8s_name(p->trial.child));
    return (struct analysis){0};
}

struct analysis analysis_follow(struct planner *p)
{
    if (!analysis_is_wanted(p))
        return (struct analysis){true};
    const char *trial = k8s_name(p->trial.child);
    const char *name = planner_text(p, "%s-%s", p->kind->variable, trial);
    const json_t *runs = find_runs(p, trial);
    const json_t *run = json_at(runs, name);
    json_t *record = json_at(trial_report(p), "analysis");
    bool started = time_at(record, "startTime") != 0;
    if (run && started && k8s_is_controlled_by(run, p->trial.child))
        return read_run(p, run, record);

    /* One from before a pause has measured that pause; another's is of an earlier child. */
    if (run && !k8s_deleted_at(run))
        planner_write(p, K8S_DELETE, &argo_analysis_runs, name, k8s_delete_options(run));
    if (runs && !run && !started)
        json_put_at(trial_report(p),
                    json_pack("{s:s, s:s, s:o}", "analysisRunName", name, "phase", "", "startTime",
                              json_time(p->now)),
                    "analysis");
    if (runs && !run)
        create_run(p, name);
    planner_wait(p, "Analysing", 0, "Starting AnalysisRun %s", name);
    return (struct analysis){0};
}
