#include "rollout/history/run.h"

const struct change *run_change(const struct family *family)
{
    static const struct change none = {VERDICT_IN_SYNC};
    /* A child that is held keeps an older spec, and its trial has the rollout's. */
    const struct change *change =
        &(family->promoted.held ? &family->trial : &family->promoted)->change;
    return change->verdict == VERDICT_UPDATE ? change : &none;
}

static bool has_it(const struct round *r, const struct child *promoted)
{
    return promoted->object && promoted->change.compared && promoted->change.class == CHANGE_NONE &&
           !promoted->held && streq(r->status->history.run.hash, r->rollout->hash);
}

/* Until the deadline, as a bad spec is often healthy until its first message. */
static bool is_on_probation(const struct round *r, msec_t when)
{
    const struct run_record *run = &r->status->history.run;
    return !run->is_proven || when <= run->began + r->deadlines->unready;
}

/* What is no fault of the spec's is not held against it. */
static bool is_excused(const struct round *r, const struct child *promoted)
{
    return user_keeps_idle(r, promoted) || promoted->request.ids || promoted->isb.obstacle ||
           promoted->health.state == HEALTH_GOOD;
}

static bool may_roll_back(const struct round *r, const struct child *promoted)
{
    const struct history_record *history = &r->status->history;
    return streq(json_str_at(r->rollout->strategy, "onFailure"), "Rollback") && history->good &&
           history->run.began && !history->run.was_tried && !status_trial(r->status) &&
           !rollout_has_substitute(r->rollout) && has_it(r, promoted) && !is_excused(r, promoted);
}

const char *run_failure(struct round *r, const struct child *promoted)
{
    struct run_record *run = &r->status->history.run;
    if (!may_roll_back(r, promoted) ||
        !is_on_probation(r, run->failing_since ? run->failing_since : r->now)) {
        run->unready_since = run->failing_since = 0;
        return NULL;
    }
    /* Pods that crash are Progressing between two crashes, so only health ends a failure. */
    bool fails = promoted->health.state == HEALTH_FAILED;
    if (fails && !run->failing_since)
        run->failing_since = r->second;
    if (!run->is_proven && !run->unready_since)
        run->unready_since = r->second;

    const char *title = round_text(r, "%s %s", r->kind->noun, promoted->name);
    if (fails && round_overdue(r, round_deadline(r, run->failing_since, r->deadlines->failure)))
        return round_text(r, "%s kept failing for %s (%s)", title,
                          duration_format(r->deadlines->failure).text, promoted->health.detail);
    if (!run->is_proven &&
        round_overdue(r, round_deadline(r, run->unready_since, r->deadlines->unready)))
        return round_text(r, "%s was not healthy within %s (%s)", title,
                          duration_format(r->deadlines->unready).text, promoted->health.detail);
    return NULL;
}

/* From the pause until the child is healthy again. */
static void time_stop(struct round *r, struct run_record *run)
{
    enum upgrade_step step = r->status->upgrade.step;
    bool stops = step == UPGRADE_PAUSING || step == UPGRADE_DEPLOYING || step == UPGRADE_RESUMING ||
                 step == UPGRADE_MOVING;
    if (stops && !run->stopped_since && !run->began && !run->is_proven)
        run->stopped_since = r->second;
    if (stops || !run->stopped_since)
        return;
    run->stopped_seconds += (r->second - run->stopped_since) / SECOND;
    run->stopped_since = 0;
}

static void note_health(struct round *r, struct run_record *run, const struct child *promoted)
{
    if (!run->began && !run->is_proven)
        run->began = r->second;
    if (promoted->health.state == HEALTH_GOOD) {
        run->outcome = OUTCOME_HEALTHY;
        run->is_proven = true;
    } else if (promoted->health.state == HEALTH_FAILED && is_on_probation(r, r->now)) {
        run->outcome = OUTCOME_UNHEALTHY;
    } else if (run->outcome != OUTCOME_HEALTHY && run->outcome != OUTCOME_UNHEALTHY) {
        run->outcome = OUTCOME_DEPLOYED;
    }
}

void run_follow(struct round *r, const struct family *family)
{
    struct run_record *run = &r->status->history.run;
    if (!streq(run->hash, r->rollout->hash) || r->rollout->deleting)
        return;
    time_stop(r, run);
    if (!run->began) {
        run->class = MAX(run->class, run_change(family)->class);
        run->was_tried |= streq(r->status->trial.code_hash, run->hash);
    }
    if (r->halted)
        return;
    if (has_it(r, &family->promoted))
        note_health(r, run, &family->promoted);
    else if (!run->began && !run->is_proven)
        run->outcome =
            status_trial_has_failed(r->status) ? OUTCOME_TRIAL_FAILED : OUTCOME_UNAPPLIED;
}
