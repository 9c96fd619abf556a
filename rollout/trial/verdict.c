/* Judges a trial: by its health over a window and then by analysis, or an ISB by its pipelines. */
#include "rollout/child/pins.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/pods.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/trial.h"

static const char *title(struct planner *p)
{
    return planner_text(p, "%s %s", p->kind->noun, trial_name_in(p->kind, p->status));
}

/* Forcing an ISB forces the moves of its pipelines, but not a new spec that one brings along. */
static const char *forced_with_isb(struct planner *p)
{
    const char *isb = json_str_at(p->status, "trial", "child", "isb");
    const json_t *rollout = isb ? planner_get(p, STORE_ISB_ROLLOUTS, p->isb.named) : NULL;
    const json_t *report = trial_report_in(ISB_ROLLOUT, json_at(rollout, "status"));
    bool moves = report && rollout == p->isb.requester && streq(json_str_at(report, "name"), isb) &&
                 !streq(isb, p->home.isb);
    return moves && !json_at(p->status, "trial", "codeHash")
               ? json_str_at(report, "forcedSuccessReason")
               : NULL;
}

const char *trial_reason_to_skip(struct planner *p)
{
    if (k8s_label(p->trial.child, LABEL_FORCE_PROMOTE))
        return "force_promote";
    if (json_true_at(p->rollout, "spec", "strategy", "progressive", "forcePromote"))
        return "rollout_configuration";
    /* While nothing is ingested nothing can be assessed, which only code that runs already can do
     * without. */
    if (json_true_at(p->status, "trial", "neverRan") && !json_at(p->status, "trial", "codeHash"))
        return "no_data_ingestion";
    return forced_with_isb(p);
}

static void promote(struct planner *p, const char *forced)
{
    const char *trial = title(p);
    if (p->failure || !p->trial.settled)
        return;
    planner_wait(p, "Promoting", 0, "Promoting %s", trial);
    if (forced)
        planner_announce(p, WARNING, "TrialForced",
                         "Promoted %s over %s without an assessment (%s)", trial,
                         k8s_name(p->child), forced);
    else
        planner_announce(p, NORMAL, "TrialPromoted", "Promoted %s over %s", trial,
                         k8s_name(p->child));
    trial_promote(p, forced);
    p->halted = true;
}

static void report_failure(struct planner *p)
{
    json_object_del(trial_promoted_in(p->kind, p->status), "scaleValues");
    p->trial.failure = planner_text(
        p,
        "The trial of %s has failed, and %s stays: %s. %sFix the spec, revert it, try it again "
        "with a "
        "new value of the annotation " ANNOTATION_RETRY ", or overrule this with `trimtab promote`",
        title(p), k8s_name(p->child),
        str_or(json_str_at(p->status, "trial", "failure"), "see status.progressiveStatus"),
        p->trial.leftovers ? planner_text(p, "%s. ", p->trial.leftovers) : "");
    planner_wait(p, "TrialFailed", 0, "%s", p->trial.failure);
}

/* `cause` may quote Numaflow, and so a spec. */
static void fail(struct planner *p, const char *cause)
{
    trial_fail(p, cause);
    planner_announce(p, WARNING, "TrialFailed",
                     "The trial of %s has failed, and %s stays; see status.message", title(p),
                     k8s_name(p->child));
    report_failure(p);
}

static void stop_clock(struct planner *p)
{
    trial_restart_assessment(p);
    planner_wait(p, "TrialHeld", 0, "The trial of %s is assessed once %s", title(p),
                 p->trial.interrupted ? "the upgrade that pauses it is over"
                                      : "the rollout is no longer paused or stopped");
}

static void await_schedule(struct planner *p)
{
    trial_restart_assessment(p);
    planner_wait(p, "InvalidConfig", 0, "The trial of %s is not assessed, as %s", title(p),
                 config_global_problem(p->config));
}

/* What keeps the trial from being healthy now. NULL while that is not known. */
static json_t *find_faults(struct planner *p, msec_t poll)
{
    const json_t *child = p->trial.child;
    const json_t *conditions = json_at(child, "status", "conditions");
    json_t *faults = planner_keep(p, json_array());
    if (p->trial.health.state != HEALTH_GOOD)
        json_array_append_new(faults, json_message("%s", p->trial.health.detail));
    JSON_EACH (condition, conditions)
        if (!streq(json_str_at(condition, "status"), "True") && json_array_size(faults) == 0)
            json_array_append_new(
                faults, json_message("%s is not True",
                                     str_or(json_str_at(condition, "type"), "a condition")));
    return pods_find_faults(p, child, poll, faults) ? faults : NULL;
}

static void note_faults(struct planner *p, json_t *faults)
{
    json_t *report = trial_report(p);
    json_remove_at(report, "trialWindowStartTime");
    if (json_equal(faults, json_at(report, "failureReasons")))
        return;
    json_put_at(report, json_incref(faults), "failureReasons");
    json_put_at(report, json_deep_copy(json_at(p->trial.child, "status")), "childStatus");
}

/* Since when the trial has been seen healthy. What no Trimtab was there to see does not count. */
static msec_t open_window(struct planner *p, const struct schedule *schedule)
{
    json_t *report = trial_report(p);
    msec_t opened = time_at(report, "trialWindowStartTime");
    if (!opened || opened + schedule->interval + SECOND < p->input->cluster->active_since)
        json_put_at(report, json_time(p->now), "trialWindowStartTime");
    json_remove_at(report, "failureReasons");
    json_remove_at(report, "childStatus");
    return time_at(report, "trialWindowStartTime");
}

static void close_window(struct planner *p, const char *result)
{
    json_put_at(trial_report(p), json_string(result), "basicAssessmentResult");
    json_put_at(trial_report(p), json_time(p->now), "basicAssessmentEndTime");
}

static void assess_health(struct planner *p, const struct schedule *schedule, msec_t start)
{
    json_t *faults = find_faults(p, schedule->interval);
    if (!faults)
        return;
    bool healthy = json_array_size(faults) == 0;
    if (!healthy)
        note_faults(p, faults);
    msec_t opened = healthy ? open_window(p, schedule) : 0;
    msec_t deadline = MAX(start + schedule->end,
                          p->input->cluster->active_since + MIN(schedule->period, schedule->end));
    struct short_text period = duration_format(schedule->period);
    const char *state = healthy ? "it has not been for that long" : planner_list(p, faults);

    if (healthy && (schedule->period == 0 || planner_overdue(p, opened + schedule->period))) {
        close_window(p, "Success");
    } else if (planner_overdue(p, deadline)) {
        close_window(p, "Failure");
        fail(p, planner_text(p, "it did not stay healthy for %s (%s)", period.text, state));
    } else {
        planner_wait(p, "Assessing", deadline, "Waiting for %s to stay healthy for %s: %s",
                     title(p), period.text, state);
    }
}

static void assess_workload(struct planner *p, const struct schedule *schedule, msec_t start)
{
    if (!streq(json_str_at(trial_report(p), "basicAssessmentResult"), "Success"))
        assess_health(p, schedule, start);
    if (!streq(json_str_at(trial_report(p), "basicAssessmentResult"), "Success"))
        return;
    struct analysis analysis = analysis_follow(p);
    if (analysis.failure)
        fail(p, analysis.failure);
    else if (analysis.passed && !p->halted)
        promote(p, NULL);
}

static void assess_isb(struct planner *p, msec_t start)
{
    struct isb_moves moves = isb_moves_to(p, k8s_name(p->trial.child));
    bool healthy = p->trial.health.state == HEALTH_GOOD;
    msec_t deadline = MAX(start, p->input->cluster->active_since) + p->deadlines->deploy;
    if (healthy)
        json_put_at(trial_report(p), json_string("Success"), "basicAssessmentResult");

    if (json_array_size(moves.failed) > 0)
        fail(p, planner_text(p, "the trial of PipelineRollout %s failed on it",
                             planner_list(p, moves.failed)));
    else if (healthy && json_array_size(moves.awaited) == 0)
        promote(p, NULL);
    else if (healthy)
        planner_wait(p, "Assessing", 0, "Waiting for PipelineRollout %s to move to %s",
                     planner_list(p, moves.awaited), title(p));
    else if (json_at(trial_report(p), "basicAssessmentResult"))
        planner_wait(p, "Assessing", 0, "Waiting for %s to be healthy again: %s", title(p),
                     p->trial.health.detail);
    else if (planner_overdue(p, deadline))
        fail(p, planner_text(p, "it was not healthy within %s (%s)",
                             duration_format(p->deadlines->deploy).text, p->trial.health.detail));
    else
        planner_wait(p, "Assessing", deadline, "Waiting for %s to be healthy: %s", title(p),
                     p->trial.health.detail);
}

static void assess(struct planner *p)
{
    json_t *report = trial_report(p);
    struct schedule schedule = trial_schedule(p);
    if (!time_at(report, "basicAssessmentStartTime"))
        json_put_at(report, json_time(p->now + schedule.delay), "basicAssessmentStartTime");
    msec_t start = time_at(report, "basicAssessmentStartTime");
    if (p->now < start) {
        planner_wake_at(p, start);
        planner_wait(p, "Assessing", start + schedule.end, "Giving %s until %s to start", title(p),
                     timestamp_format(start).text);
    } else if (p->kind->pauses) {
        assess_workload(p, &schedule, start);
    } else {
        assess_isb(p, start);
    }
}

/* Before the verdict, as the round that fails a trial still has the pins of a running one. */
static void report_scale(struct planner *p)
{
    json_t *promoted = trial_promoted_in(p->kind, p->status);
    if (!pins_are_met(p))
        return;
    if (p->trial.settled)
        json_put_at(trial_report(p), json_true(), "initializationComplete");
    if (p->kind->pauses && promoted && trial_has_failed(p))
        json_put_at(promoted, json_true(), "scaleValuesRestoredToOriginal");
}

void plan_trial_verdict(struct planner *p)
{
    if (!trial_stands(p) || !p->trial.child)
        return;
    report_scale(p);

    bool may_decide = !p->trial.outdated && !p->suspended;
    const char *forced = may_decide ? trial_reason_to_skip(p) : NULL;
    if (forced)
        promote(p, forced);
    if (p->halted)
        return;
    if (trial_has_failed(p))
        report_failure(p);
    else if (trial_user_is_idle(p) || p->trial.interrupted || p->suspended)
        stop_clock(p);
    else if (config_global_problem(p->config))
        await_schedule(p);
    else if (may_decide && json_true_at(trial_report(p), "initializationComplete"))
        assess(p);
}
