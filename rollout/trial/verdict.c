#include "rollout/trial/verdict.h"

#include "rollout/child/pins.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/approval.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/restore.h"
#include "rollout/round/follow.h"
#include "rollout/trial/analysis.h"
#include "rollout/trial/moves.h"
#include "rollout/trial/traffic.h"

enum trial_step {
    TRIAL_OVER,
    TRIAL_STARTING, /* its child and the promoted one are yet to get their shares */
    TRIAL_HELD,
    TRIAL_UNSCHEDULED,
    TRIAL_ASSESSING,
    TRIAL_ANALYSING,
    TRIAL_FAILED,
};

static const char *title(struct round *r)
{
    return round_text(r, "%s %s", r->kind->noun, status_trial(r->status));
}

static struct assessment_record *assessment_of(const struct round *r)
{
    return &r->status->progressive.trial.assessment;
}

static const char *own_schedule(const struct round *r)
{
    return json_str_at(r->rollout->strategy, "progressive", "assessmentSchedule");
}

struct schedule verdict_schedule(const struct round *r)
{
    struct schedule schedule = r->config->settings.schedules[r->kind->id];
    schedule_parse(own_schedule(r), &schedule);
    return schedule;
}

void verdict_check_schedule(struct round *r)
{
    if (!str_empty(own_schedule(r)) && !schedule_parse(own_schedule(r), &(struct schedule){0}))
        round_announce(r, WARNING, "InvalidSchedule",
                       "spec.strategy.progressive.assessmentSchedule must be four numbers of "
                       "seconds, such as \"10,200,60,10\"; the default is used");
}

/* Forcing an ISB forces the moves of its pipelines. */
static const char *forced_with_isb(struct round *r, const struct family *family)
{
    const struct child *promoted = &family->promoted;
    const char *isb = family->trial.record->isb;
    const json_t *rollout = isb ? round_get(r, STORE_ISB_ROLLOUTS, promoted->isb.named) : NULL;
    struct trial_report report = status_read(ISB_ROLLOUT, rollout).progressive.trial;
    bool moves = rollout && rollout == promoted->isb.requester && streq(report.name, isb) &&
                 !streq(isb, promoted->home.isb);
    return moves ? report.forced_reason : NULL;
}

const char *verdict_reason_to_skip(struct round *r, const struct family *family)
{
    if (k8s_label(family->trial.object, LABEL_FORCE_PROMOTE))
        return "force_promote";
    if (json_true_at(r->rollout->strategy, "progressive", "forcePromote"))
        return "rollout_configuration";
    /* Only code that runs already can do without an assessment. */
    if (r->status->trial.code_hash)
        return NULL;
    return r->status->trial.never_ran ? "no_data_ingestion" : forced_with_isb(r, family);
}

/* A move, a heal and a rollback bring no new spec. A trial may break while it waits, and then no
 * approval is used on it. */
static bool is_approved(struct round *r, const struct child *trial)
{
    if (!json_true_at(r->rollout->strategy, "progressive", "manualPromotion") ||
        !r->status->trial.code_hash || r->remarks.taken_back)
        return true;
    if (rollout_has_substitute(r->rollout)) /* an approval would be of the spec that came later */
        return false;
    if (trial->health.state != HEALTH_GOOD) {
        round_wait(r, WAIT_TRIAL_HELD, "%s has passed its trial, but is not healthy now: %s",
                   title(r), trial->health.detail);
        return false;
    }
    if (approval_take(r))
        return true;
    approval_await(r, round_text(r, "%s has passed its trial, and its promotion", title(r)));
    return false;
}

static void promote(struct round *r, const struct family *family, const char *forced)
{
    if (r->failure.message || !r->valid || !family->findings.settled ||
        (!forced && !is_approved(r, &family->trial)))
        return;
    round_wait(r, WAIT_PROMOTING, "Promoting %s", title(r));
    if (forced)
        round_announce(r, WARNING, "TrialForced", "Promoted %s over %s without an assessment (%s)",
                       title(r), family->promoted.name, forced);
    else
        round_announce(r, NORMAL, "TrialPromoted", "Promoted %s over %s", title(r),
                       family->promoted.name);
    trial_promote(r, forced);
}

/* `cause` may quote Numaflow, and so a spec. */
static void fail(struct round *r, const struct family *family, const char *cause)
{
    trial_fail(r, cause);
    round_announce(r, WARNING, "TrialFailed",
                   "The trial of %s has failed, and %s stays; see status.message", title(r),
                   family->promoted.name);
}

static void report_failure(struct round *r, struct family *family)
{
    struct trial_findings *findings = &family->findings;
    r->status->progressive.promoted.shares = NULL;
    findings->failure =
        round_text(r,
                   "The trial of %s has failed, and %s stays: %s. %sFix the spec, revert it, try "
                   "it again with "
                   "a new value of the annotation " ANNOTATION_RETRY
                   ", or overrule this with `trimtab promote`",
                   title(r), family->promoted.name,
                   str_or(r->status->trial.failure, "see status.progressiveStatus"),
                   findings->leftovers ? round_text(r, "%s. ", findings->leftovers) : "");
    round_wait(r, WAIT_TRIAL_FAILED, "%s", findings->failure);
}

/* What keeps the trial from being healthy now. NULL while that is not known. */
static json_t *find_faults(struct round *r, const struct child *trial, msec_t poll)
{
    const json_t *conditions = json_at(trial->object, "status", "conditions");
    json_t *faults = round_keep(r, json_array());
    if (trial->health.state != HEALTH_GOOD)
        json_array_append_new(faults, json_message("%s", trial->health.detail));
    /* Numaflow calls that healthy, and a hand edit may be left standing. */
    if (scale_count_stopped(child_spec(trial)) > scale_count_stopped(r->rollout->spec))
        json_array_append_new(faults, json_string("it is scaled to zero, unlike the rollout"));
    JSON_EACH (condition, conditions)
        if (!streq(json_str_at(condition, "status"), "True") && json_array_size(faults) == 0)
            json_array_append_new(
                faults, json_message("%s is not True",
                                     str_or(json_str_at(condition, "type"), "a condition")));
    return r->kind->find_unready_pods(r, trial->object, poll, faults) ? faults : NULL;
}

/* What no Trimtab was there to see does not count as healthy time. */
static void note_health(struct round *r, const struct child *trial, const json_t *faults)
{
    struct assessment_record *assessment = assessment_of(r);
    if (json_array_size(faults) == 0) {
        if (assessment->healthy_since + SECOND <= round_sees_since(r))
            assessment->healthy_since = r->second;
        assessment->faults = assessment->child_status = NULL;
        return;
    }
    assessment->healthy_since = 0;
    if (!json_equal(faults, assessment->faults))
        assessment->child_status = json_at(trial->object, "status");
    assessment->faults = faults;
}

/* A window that a blind spell or a restart has cut short gets the time to be done again. */
static msec_t assessment_deadline(const struct round *r, const struct schedule *schedule)
{
    return MAX(round_deadline(r, assessment_of(r)->start, schedule->end),
               round_sees_since(r) + MIN(schedule->period, schedule->end));
}

/* RESULT_NONE while it is open. `poll` is as for follow_vertices(). */
static enum result judge_health(struct round *r, const struct family *family, msec_t poll)
{
    struct schedule schedule = verdict_schedule(r);
    json_t *faults = find_faults(r, &family->trial, poll);
    if (!faults)
        return RESULT_NONE;
    note_health(r, &family->trial, faults);
    if (json_array_size(faults) == 0 &&
        (schedule.period == 0 ||
         round_overdue(r, assessment_of(r)->healthy_since + schedule.period))) {
        const char *missed = traffic_missed(r, family);
        if (!missed)
            return RESULT_SUCCESS;
        json_array_append_new(faults, json_string(missed));
        assessment_of(r)->faults = faults;
        round_wake_at(r, r->now + MAX(schedule.interval, SECOND));
    }
    return round_overdue(r, assessment_deadline(r, &schedule)) ? RESULT_FAILURE : RESULT_NONE;
}

/* A verdict cannot be taken back, and a watch can be dead for a while before that shows. */
static bool confirm_trial(struct round *r, const struct family *family)
{
    return round_confirm(r, r->kind->child, family->trial.name, NULL);
}

void verdict_assess_workload(struct round *r, struct family *family)
{
    struct assessment_record *assessment = assessment_of(r);
    struct schedule schedule = verdict_schedule(r);
    /* No verdict could follow, so it would be polled without end. */
    if (r->failure.message) {
        assessment->healthy_since = 0;
        return;
    }
    enum result result = judge_health(r, family, schedule.interval);
    if (result != RESULT_NONE && !r->halted)
        result = confirm_trial(r, family) ? judge_health(r, family, READ_AFRESH) : RESULT_NONE;
    if (r->halted || r->failure.message)
        return;

    struct short_text period = duration_format(schedule.period);
    const char *state =
        assessment->faults ? round_list(r, assessment->faults) : "it has not been for that long";
    assessment->result = result;
    assessment->end = result == RESULT_NONE ? 0 : r->second;
    if (result == RESULT_FAILURE)
        fail(r, family, round_text(r, "it did not stay healthy for %s (%s)", period.text, state));
    else if (result == RESULT_NONE)
        round_wait_until(r, WAIT_ASSESSING, assessment_deadline(r, &schedule),
                         "Waiting for %s to stay healthy for %s: %s", title(r), period.text, state);
}

/* Returns how long it has had if that is over, and otherwise says `message`. */
static const char *await_isb(struct round *r, enum wait_id id, const char *message)
{
    msec_t since = MAX(assessment_of(r)->start, r->input->cluster->active_since);
    return round_await(r, id, since, "%s", message)
               ? NULL
               : round_text(r, "%s", duration_format(wait_limit(&waits[id], r->deadlines)).text);
}

static void await_isb_health(struct round *r, const struct family *family)
{
    const char *detail = family->trial.health.detail;
    bool was_healthy = assessment_of(r)->result != RESULT_NONE;
    const char *again = was_healthy ? " again" : "";
    const char *waited =
        await_isb(r, was_healthy ? WAIT_ISB_MOVES : WAIT_ISB_HEALTH,
                  round_text(r, "Waiting for %s to be healthy%s: %s", title(r), again, detail));
    if (waited && confirm_trial(r, family))
        fail(r, family,
             round_text(r, "it was not healthy%s within %s (%s)", again, waited, detail));
}

static bool confirm_moves(struct round *r, const struct family *family)
{
    return confirm_trial(r, family) &&
           round_confirm_all(r, &PIPELINE_ROLLOUT->resource, NULL, NULL);
}

static void await_moves(struct round *r, const struct family *family, const json_t *awaited)
{
    if (moves_await_policy(r, awaited, family->trial.name))
        return;
    if (moves_have_awaited_policy(r))
        assessment_of(r)->start = r->second;
    const char *rollouts = round_list(r, awaited);
    const char *waited = await_isb(
        r, WAIT_ISB_MOVES,
        round_text(r, "Waiting for PipelineRollout %s to move to %s", rollouts, title(r)));
    if (waited && confirm_moves(r, family))
        fail(r, family,
             round_text(r, "PipelineRollout %s did not move to it within %s", rollouts, waited));
}

void verdict_assess_isb(struct round *r, struct family *family)
{
    struct isb_moves moves = isb_moves_to(r, &family->trial);
    bool healthy = family->trial.health.state == HEALTH_GOOD;
    if (healthy)
        assessment_of(r)->result = RESULT_SUCCESS;

    if (json_array_size(moves.failed) > 0)
        fail(r, family,
             round_text(r, "the trial of PipelineRollout %s failed on it",
                        round_list(r, moves.failed)));
    else if (!healthy)
        await_isb_health(r, family);
    else if (json_array_size(moves.awaited) > 0)
        await_moves(r, family, moves.awaited);
    else if (!restore_defers(r, round_text(r, "%s is promoted", title(r))) &&
             confirm_moves(r, family))
        promote(r, family, NULL);
}

static void assess(struct round *r, struct family *family)
{
    struct assessment_record *assessment = assessment_of(r);
    struct schedule schedule = verdict_schedule(r);
    if (!assessment->start)
        assessment->start = r->second + schedule.delay;
    if (r->now >= assessment->start) {
        r->kind->trial.assess(r, family);
        return;
    }
    round_wake_at(r, assessment->start);
    round_wait_until(r, WAIT_ASSESSING, assessment->start + schedule.end,
                     "Giving %s until %s to start", title(r),
                     timestamp_format(assessment->start).text);
}

static void analyse(struct round *r, const struct family *family)
{
    struct analysis analysis = analysis_follow(r, family);
    if (analysis.failure)
        fail(r, family, analysis.failure);
    else if (analysis.passed && !r->halted)
        promote(r, family, NULL);
}

static enum trial_step step_of(const struct round *r, const struct family *family)
{
    if (!status_trial(r->status))
        return TRIAL_OVER;
    if (status_trial_has_failed(r->status))
        return TRIAL_FAILED;
    if (user_keeps_idle(r, &family->promoted) || family->trial.pause.upgrade ||
        r->rollout->suspended)
        return TRIAL_HELD;
    if (config_global_problem(r->config))
        return TRIAL_UNSCHEDULED;
    if (family->findings.outdated || !r->status->progressive.trial.initialized)
        return TRIAL_STARTING;
    return r->kind->pauses && assessment_of(r)->result == RESULT_SUCCESS ? TRIAL_ANALYSING
                                                                         : TRIAL_ASSESSING;
}

static void follow_step(struct round *r, struct family *family, enum trial_step step)
{
    switch (step) {
    case TRIAL_HELD:
        trial_restart_assessment(r);
        round_wait(r, WAIT_TRIAL_HELD, "The trial of %s is assessed once %s", title(r),
                   family->trial.pause.upgrade ? "the upgrade that pauses it is over"
                                               : "the rollout is no longer paused or stopped");
        break;
    case TRIAL_UNSCHEDULED:
        trial_restart_assessment(r);
        round_wait(r, WAIT_INVALID_CONFIG, "The trial of %s is not assessed, as %s", title(r),
                   config_global_problem(r->config));
        break;
    case TRIAL_ASSESSING:
        assess(r, family);
        break;
    case TRIAL_ANALYSING:
        analyse(r, family);
        break;
    case TRIAL_FAILED:
        report_failure(r, family);
        break;
    case TRIAL_STARTING:
    case TRIAL_OVER:
        break;
    }
}

/* Before the verdict, as the round that fails a trial still has the pins of a running one. */
static void report_scale(struct round *r, const struct family *family)
{
    struct progressive_record *progressive = &r->status->progressive;
    if (!pins_are_met(r, &family->promoted))
        return;
    progressive->trial.initialized |= family->findings.settled;
    progressive->promoted.restored |=
        r->kind->pauses && progressive->promoted.name && status_trial_has_failed(r->status);
}

void verdict_follow(struct round *r, struct family *family)
{
    if (!status_trial(r->status) || !family->trial.object)
        return;
    report_scale(r, family);

    bool may_decide = !family->findings.outdated && !r->rollout->suspended;
    const char *forced = may_decide ? verdict_reason_to_skip(r, family) : NULL;
    if (forced)
        promote(r, family, forced);
    for (enum trial_step last = TRIAL_OVER; !r->halted && last != step_of(r, family);) {
        last = step_of(r, family);
        follow_step(r, family, last);
    }
}
