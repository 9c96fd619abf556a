#include "rollout/upgrade/pipeline.h"

#include "rollout/child/lifecycle.h"
#include "rollout/child/vertices.h"
#include "rollout/child/write.h"
#include "rollout/observe/count.h"
#include "rollout/observe/windows.h"
#include "rollout/upgrade/apply.h"
#include "rollout/upgrade/attempt.h"
#include "rollout/upgrade/route.h"
#include "rollout/upgrade/steps.h"

/* Neither starts a pause nor ends the one that the upgrade has. */
static void hold_still(struct child *child)
{
    enum upgrade_step step = child->upgrade->step;
    child->pause.upgrade =
        child_is_paused(child) &&
        (step == UPGRADE_PAUSING || step == UPGRADE_DEPLOYING || step == UPGRADE_PAUSED_FOR_ISB ||
         step == UPGRADE_PAUSED_FOR_CONTROLLER);
    child->pause.lasts = child->pause.upgrade;
}

/* Nor does it give an ordered pipeline back the sources that were stopped for the pause. */
static void stand_by(struct child *child)
{
    hold_still(child);
    if (child->upgrade->step == UPGRADE_PAUSING && child->record->stopping_since)
        child->pause.upgrade = child->pause.lasts = true;
}

/* The promoted Pipeline goes last, as the retired ones may have to drain on its spec. */
static void apply(struct round *r, struct child *child)
{
    hold_still(child);
    if (!r->rollout->deleting) {
        apply_change(r, child);
    } else if (!r->status->retired) {
        child_delete(r, child);
        round_wait(r, WAIT_CHILD_DELETING, "Deleting Pipeline %s", child->name);
    }
}

static void start_resuming(struct round *r, const struct child *child, const char *reason,
                           const char *why)
{
    upgrade_end(r);
    if (child->object && !child->pause.user) {
        upgrade_enter(r, UPGRADE_RESUMING);
        round_announce(r, NORMAL, reason, "%s; Pipeline %s resumes", why, child->name);
    } else if (child->object) {
        round_announce(r, NORMAL, streq(reason, "Resuming") ? "UpgradeFinished" : reason,
                       "%s; Pipeline %s stays paused, as the rollout says", why, child->name);
    }
}

/* Another attempt needs a resume, and the user's pause is never lifted. */
static void hold(struct round *r, const struct child *child, const struct attempt *attempt)
{
    const struct count_record *count = &child->record->count;
    const char *cause = attempt->undrained;
    upgrade_hold(r, child,
                 &(struct hold){child->pause.user
                                    ? round_text(r, "%s, and the user has paused it", cause)
                                    : cause,
                                attempt->drain.is_inconclusive && !child->pause.user,
                                count_is_broken(count) ? count->vertex : NULL,
                                upgrade_cost(r, child, attempt_cost(r, child))});
}

static void await_drain(struct round *r, struct child *child, const struct drain *drain)
{
    const struct count_record *count = &child->record->count;
    int64_t attempt = upgrade_attempt(child->upgrade);
    child->pause.upgrade = child->pause.lasts = true;
    if (!child_is_paused(child) && !lifecycle_has_resumed(r, child))
        return;
    round_wait_until(
        r, WAIT_DRAINING, drain->deadline,
        "Waiting for Pipeline %s to pause and drain%s, before %s%s", child->name,
        attempt > 1 ? round_text(r, " (attempt %d of %d)", (int)attempt, UPGRADE_ATTEMPTS) : "",
        upgrade_title(r, child),
        count->asked_at ? round_text(r, ": %s", count_describe(r, count)) : "");
}

/* Pods that crashed may recover by themselves, say when a database is back. */
static void await_recovery(struct round *r, const struct child *child)
{
    bool has_recovered = child->upgrade->broken && child->health.state == HEALTH_GOOD &&
                         upgrade_attempt(child->upgrade) < UPGRADE_ATTEMPTS &&
                         round_overdue(r, child->upgrade->since + r->deadlines->failure);
    if (has_recovered) {
        child->record->count = (struct count_record){0};
        upgrade_enter(r, UPGRADE_RETRYING);
        round_announce(r, NORMAL, "UpgradeRetrying", "Vertex %s has recovered; trying again",
                       child->upgrade->broken);
    } else {
        upgrade_report_block(r, child);
    }
}

/* The waits of the resume itself bound this one. */
static void await_retry(struct round *r, const struct child *child)
{
    if (!child_is_paused(child) && lifecycle_has_resumed(r, child) &&
        r->stored->upgrade.step == UPGRADE_RETRYING)
        upgrade_retry(r);
    else
        round_wait_until(r, WAIT_RETRYING,
                         upgrade_step_began(r, child) + 2 * r->deadlines->pause_margin,
                         "Resuming Pipeline %s, to try draining it again", child->name);
}

static void await_deployment(struct round *r, struct child *child)
{
    const char *message =
        round_text(r, "Waiting for Numaflow to deploy generation %lld of Pipeline %s",
                   (long long)k8s_generation(child->object), str_or(child->name, ""));
    if (numaflow_has_deployed(child->object) && vertices_are_observed(r, child))
        start_resuming(r, child, "Resuming", "Numaflow has deployed the change");
    else if (!r->halted &&
             (numaflow_has_refused(child->object) || !upgrade_await_deployment(r, child, message)))
        start_resuming(r, child, "Resuming", "Numaflow has not deployed the change");
    else
        hold_still(child);
}

/* Pods take a while to start, and until then a pipeline may report anything. ArgoCD shows it as
 * progressing for as long as the upgrade lasts. */
static void await_running(struct round *r, const struct child *child)
{
    bool failed = child->health.state == HEALTH_FAILED;
    msec_t deadline = round_deadline(r, upgrade_step_began(r, child),
                                     failed ? r->deadlines->failure : r->deadlines->deploy);
    if (!child->object || child->pause.user ||
        (!child_is_paused(child) && child->health.state == HEALTH_GOOD)) {
        upgrade_end(r);
        round_announce(r, NORMAL, "UpgradeFinished", "The upgrade has finished");
    } else if (round_overdue(r, deadline)) {
        upgrade_end(r);
        round_announce(r, WARNING, "DeadlineExceeded",
                       "The upgrade has finished, but Pipeline %s is not healthy; see "
                       "status.message",
                       child->name);
    } else if (!child_is_paused(child) || child->edited) { /* else the resume says what it awaits */
        round_wait_until(r, WAIT_RESUMING, deadline, "Waiting for Pipeline %s to run again: %s",
                         child->name, child->health.detail);
    }
}

/* The change is no longer due: it has been written, or taken back. */
static void leave_approach(struct round *r, const struct child *child)
{
    if (upgrade_wrote_nothing(r, child, child->upgrade))
        start_resuming(r, child, "UpgradeCancelled", "The change is no longer to be made");
    else
        upgrade_enter(r, UPGRADE_DEPLOYING);
}

/* `attempt` is NULL unless a change is waiting. */
static void follow_step(struct round *r, struct child *child, const struct attempt *attempt)
{
    switch (child->upgrade->step) {
    case UPGRADE_PAUSING:
        if (!attempt)
            leave_approach(r, child);
        else if (attempt->ruling == RULING_HOLD)
            hold(r, child, attempt);
        else
            await_drain(r, child, &attempt->drain);
        break;
    case UPGRADE_RETRYING:
        (attempt ? await_retry : leave_approach)(r, child);
        break;
    case UPGRADE_BLOCKED:
        (attempt ? await_recovery : leave_approach)(r, child);
        break;
    case UPGRADE_DEPLOYING:
        await_deployment(r, child);
        break;
    case UPGRADE_PAUSED_FOR_ISB:
        start_resuming(r, child, "Resuming", "The ISB has let go of its pause");
        break;
    case UPGRADE_PAUSED_FOR_CONTROLLER:
        start_resuming(r, child, "Resuming", "The controller has let go of its pause");
        break;
    case UPGRADE_RESUMING:
        await_running(r, child);
        break;
    case UPGRADE_NONE:
    case UPGRADE_MOVING:
        break;
    }
}

static void follow_steps(struct round *r, struct child *child, const struct attempt *attempt)
{
    for (enum upgrade_step last = UPGRADE_NONE; last != child->upgrade->step;) {
        last = child->upgrade->step;
        follow_step(r, child, attempt);
    }
}

/* It has opened new windows since. */
static bool was_resumed_by_hand(struct round *r, const struct child *child)
{
    return windows_lost_by_pause(child->object) &&
           json_at(child_applied(r, child->object), "pause");
}

static void pause_and_drain(struct round *r, struct child *child, const struct route *route)
{
    const char *reduce = route->reduce;
    bool is_same_child = upgrade_wrote_nothing(r, child, child->upgrade);
    bool begins = upgrade_begin(r, child);
    if (begins || !is_same_child) /* that was about another change, or about other code */
        child->record->count.trouble_lasts = false;
    if (begins) {
        round_announce(r, NORMAL, "UpgradeStarted", "Pausing Pipeline %s for %s", child->name,
                       upgrade_title(r, child));
        r->status->upgrade.loses_windows = reduce != NULL;
    }
    if (reduce && (begins || was_resumed_by_hand(r, child)))
        windows_record_loss(r, child, r->rollout->deleting ? "Deleting" : "Changing", reduce);

    struct attempt attempt = attempt_follow(r, child, route->consent);
    if (attempt.ruling == RULING_GO_UNDRAINED)
        upgrade_own_up(r, child, attempt.undrained,
                       attempt.drain.state == DRAIN_DONE ? 0 : attempt_cost_now(r, child));
    if (attempt.ruling == RULING_GO || attempt.ruling == RULING_GO_UNDRAINED)
        apply(r, child);
    else
        follow_steps(r, child, &attempt);
}

static void go_undrained(struct round *r, struct child *child, const struct route *route)
{
    if (route->awaits_rest && lifecycle_sources_must_rest(r, child))
        return;
    if (route->reduce)
        windows_record_loss(r, child, "Changing", route->reduce);
    if (route->spared || drain_of_own_child(r, child).state != DRAIN_DONE)
        upgrade_own_up(r, child, route->undrained, attempt_cost_now(r, child));
    child->pause.rests_sources = route->rests_sources;
    apply(r, child);
}

static void carry_out(struct round *r, struct child *child)
{
    struct route route = route_of(r, child);
    switch (route.way) {
    case ROUTE_DRAIN:
        pause_and_drain(r, child, &route);
        break;
    case ROUTE_BLOCKED: /* no drain saves windows, so nothing is paused */
        upgrade_begin(r, child);
        if (child->upgrade->step != UPGRADE_BLOCKED)
            upgrade_hold_for_windows(r, child, windows_describe_loss(r, child->name, route.reduce));
        upgrade_report_block(r, child);
        break;
    case ROUTE_UNDRAINED:
        go_undrained(r, child, &route);
        break;
    case ROUTE_DIRECT:
        apply(r, child);
        break;
    case ROUTE_NONE:
    case ROUTE_TRIAL:
        break;
    }
}

static void await_platform(struct round *r, const struct child *child)
{
    const struct count_record *count = &child->record->count;
    round_wait(r, child->isb.request ? WAIT_ISB_UPGRADE : WAIT_CONTROLLER_UPGRADE,
               "Paused until %s has upgraded%s", child->request.requesters,
               count->asked_at ? round_text(r, "; %s", count_describe(r, count)) : "");
}

/* Once an upgrade has been promised a paused pipeline, no spec is written until it lets go. */
static void follow_request(struct round *r, struct child *child)
{
    /* With no child, the promise is this status. It must not overlook one whose reply was lost. */
    const char *reserved = child->status->pending_name;
    if (reserved && !round_confirm(r, r->kind->child, reserved, NULL))
        return;

    bool for_isb = child->isb.request != NULL;
    enum upgrade_step step = for_isb ? UPGRADE_PAUSED_FOR_ISB : UPGRADE_PAUSED_FOR_CONTROLLER;
    if (child->upgrade->step != step) {
        upgrade_end(r);
        upgrade_enter(r, step);
        if (!child_is_paused(child) && !child->record->stopping_since) /* its pods may be mended */
            child->record->count = (struct count_record){0};
        round_announce(r, NORMAL, for_isb ? "PausedForISB" : "PausedForController",
                       "Pausing while %s upgrades", child->request.requesters);
    }
    r->status->upgrade.paused_for = child->request.ids;
    lifecycle_answer_request(child);
    if (child->object)
        await_platform(r, child);
}

/* A deletion that needs no drain does not wait for the upgrade of what it runs on. */
static bool goes_at_once(const struct round *r, const struct child *child)
{
    return r->rollout->deleting &&
           (route_has_nothing_to_lose(r, child) || consent_to_change(r, child) == CONSENT_AT_ONCE);
}

/* With nothing to drain a new spec is written at once, and could start sources before the pause. */
static bool yields_to_users_pause(struct round *r, const struct child *child)
{
    bool yields = child->change.due && child->pause.user && !child_is_paused(child) &&
                  !pipeline_has_ingested(child->object) && !r->rollout->deleting &&
                  !json_at(child_applied(r, child->object), "pause");
    if (yields)
        round_wait(r, WAIT_UPDATING, "Pausing Pipeline %s", child->name);
    return yields;
}

void pipeline_upgrade(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    const struct change *change = &child->change;
    bool suspended = r->rollout->suspended;
    bool defers = change->undecided || yields_to_users_pause(r, child);
    if (child->request.ids && (!suspended || !child->object) && !goes_at_once(r, child))
        follow_request(r, child);
    else if (defers || (suspended && child->upgrade->step != UPGRADE_RESUMING))
        stand_by(child);
    else if (change->due && change->class > CHANGE_DIRECT)
        carry_out(r, child);
    else
        follow_steps(r, child, NULL);

    if (r->halted)
        return;
    if (!child->object)
        apply_creation(r, family);
    else if (change->due && change->class == CHANGE_DIRECT && !defers &&
             !lifecycle_forbids_edits(r, child))
        apply_in_place(r, child);
    if (!child->object && child->request.ids && !r->wait.row)
        await_platform(r, child);
}
