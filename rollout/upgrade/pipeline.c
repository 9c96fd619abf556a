/* Carries a change or the deletion of a Pipeline out, by pause-and-drain where its class demands
 * that. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/child/write.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/family.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"
#include "rollout/upgrade/steps.h"

static bool child_is_paused(const struct planner *p)
{
    return pipeline_wants_pause(json_at(p->child, "spec"));
}

/* Neither starts a pause nor ends the one that the upgrade has. */
static void hold_still(struct planner *p)
{
    enum upgrade_step step = upgrade_step(p);
    p->pause.upgrade =
        child_is_paused(p) && (step == STEP_PAUSING || step == STEP_DEPLOYING ||
                               step == STEP_PAUSED_FOR_ISB || step == STEP_PAUSED_FOR_CONTROLLER);
    p->pause.attempt = step == STEP_PAUSING ? upgrade_attempt(p->status) : 0;
}

/* The promoted Pipeline goes last, as the retired ones may have to drain on its spec. */
static void apply(struct planner *p)
{
    hold_still(p);
    if (!k8s_deleted_at(p->rollout))
        upgrade_apply(p);
    else if (!json_at(p->status, "retired"))
        child_delete(p, p->child);
}

/* Once an upgrade has been promised a paused pipeline, no spec is written until it lets go. */
static void follow_request(struct planner *p)
{
    /* With no child, the promise is this status. It must not overlook one whose reply was lost. */
    const char *reserved = json_str_at(p->status, "pendingChild");
    if (reserved && !planner_confirm(p, p->kind->child, reserved, NULL))
        return;

    bool for_isb = p->isb.request != NULL;
    enum upgrade_step step = for_isb ? STEP_PAUSED_FOR_ISB : STEP_PAUSED_FOR_CONTROLLER;
    if (upgrade_step(p) != step) {
        upgrade_end(p);
        upgrade_enter(p, step);
        planner_announce(p, NORMAL, for_isb ? "PausedForISB" : "PausedForController",
                         "Pausing while %s upgrades", p->request.requesters);
    }
    json_put_at(p->status, json_string(p->request.ids), "upgrade", "pausedFor");
    lifecycle_answer_request(p);
    if (p->child)
        planner_wait(p, for_isb ? "ISBUpgrade" : "ControllerUpgrade", 0,
                     "Paused until %s has upgraded", p->request.requesters);
}

static void await_drain(struct planner *p, const struct drain *drain)
{
    int64_t attempt = upgrade_attempt(p->status);
    p->pause.upgrade = true;
    p->pause.attempt = attempt;
    if (!child_is_paused(p) && !lifecycle_has_resumed(p))
        return;
    planner_wait(
        p, "Draining", drain->deadline, "Waiting for Pipeline %s to pause and drain%s, before %s",
        k8s_name(p->child),
        attempt > 1 ? planner_text(p, " (attempt %d of %d)", (int)attempt, UPGRADE_ATTEMPTS) : "",
        upgrade_title(p));
}

/* No drain saves them, so nothing is paused until the user has agreed. */
static void hold_for_windows(struct planner *p, const char *reduce)
{
    upgrade_begin(p);
    if (upgrade_step(p) != STEP_BLOCKED)
        upgrade_hold_for_windows(p, windows_describe_loss(p, p->child, reduce));
    upgrade_report_block(p);
}

/* `reduce` is a vertex whose windows the user has agreed to lose, or NULL. */
static void pause_and_drain(struct planner *p, const char *reduce)
{
    const char *name = k8s_name(p->child);
    if (upgrade_begin(p)) {
        planner_announce(p, NORMAL, "UpgradeStarted", "Pausing Pipeline %s for %s", name,
                         upgrade_title(p));
        json_put_at(p->status, reduce ? json_true() : NULL, "upgrade", "losesWindows");
        if (reduce)
            windows_record_loss(p, k8s_deleted_at(p->rollout) ? "Deleting" : "Changing", reduce);
    }

    /* Who had to give up windows has not asked to give up the buffers too, if they can drain. */
    enum consent consent = consent_to_change(p);
    if (json_true_at(p->status, "upgrade", "losesWindows"))
        consent = MIN(consent, CONSENT_PROCEED);
    struct drain drain = drain_of_own_child(p);
    enum ruling ruling = drain_ruling(&drain, p->change.class, consent);
    const char *cause = drain_describe(p, p->child, &drain);
    if (ruling == RULING_GO_UNDRAINED)
        upgrade_record_undrained(p, cause);
    if (ruling == RULING_GO || ruling == RULING_GO_UNDRAINED) {
        apply(p);
        return;
    }

    /* Another attempt needs a resume, and the user's pause is never lifted. */
    if (upgrade_step(p) == STEP_PAUSING && ruling == RULING_HOLD)
        upgrade_hold(
            p, p->pause.user ? planner_text(p, "%s, and the user has paused it", cause) : cause,
            !p->pause.user);
    else if (upgrade_step(p) == STEP_RETRYING && !child_is_paused(p) && lifecycle_has_resumed(p))
        upgrade_retry(p);

    if (upgrade_step(p) == STEP_PAUSING)
        await_drain(p, &drain);
    else if (upgrade_step(p) == STEP_BLOCKED)
        upgrade_report_block(p);
    else
        planner_wait(p, "Retrying", upgrade_step_began(p) + 2 * p->deadlines->pause_margin,
                     "Resuming Pipeline %s, to try draining it again", name);
}

static void skip_drain(struct planner *p)
{
    const char *spared = upgrade_spared_reduce(p);
    const char *lost = windows_lost_by_change(p);
    if (lost)
        windows_record_loss(p, "Changing", lost);
    if (spared)
        upgrade_record_undrained(
            p, planner_text(p,
                            "Pipeline %s is not paused, as that would drop the open windows of "
                            "reduce vertex %s",
                            k8s_name(p->child), spared));
    else if (drain_of_own_child(p).state != DRAIN_DONE)
        upgrade_record_undrained(p, "no-strategy skips the drain");
    apply(p);
}

static void carry_out(struct planner *p)
{
    const char *reduce = upgrade_reduce_at_stake(p);
    if (upgrade_has_nothing_to_lose(p))
        apply(p);
    else if (!upgrade_needs_drain(p))
        skip_drain(p);
    else if (reduce && consent_to_change(p) < CONSENT_PROCEED)
        hold_for_windows(p, reduce);
    else
        pause_and_drain(p, reduce);
}

static void start_resuming(struct planner *p, const char *reason, const char *why)
{
    upgrade_end(p);
    if (p->child && !p->pause.user) {
        upgrade_enter(p, STEP_RESUMING);
        planner_announce(p, NORMAL, reason, "%s; Pipeline %s resumes", why, k8s_name(p->child));
    } else if (p->child) {
        planner_announce(p, NORMAL, streq(reason, "Resuming") ? "UpgradeFinished" : reason,
                         "%s; Pipeline %s stays paused, as the rollout says", why,
                         k8s_name(p->child));
    }
}

static void await_deployment(struct planner *p)
{
    msec_t deadline;
    if (numaflow_has_deployed(p->child)) {
        start_resuming(p, "Resuming", "Numaflow has deployed the change");
    } else if (numaflow_has_refused(p->child) || upgrade_deploy_is_overdue(p, &deadline)) {
        start_resuming(p, "Resuming", "Numaflow has not deployed the change");
    } else if (p->child) {
        hold_still(p);
        planner_wait(p, "Deploying", deadline,
                     "Waiting for Numaflow to deploy generation %lld of Pipeline %s",
                     (long long)k8s_generation(p->child), k8s_name(p->child));
    }
}

/* Pods take a while to start, and until then a pipeline may report anything. ArgoCD shows it as
 * progressing for as long as the upgrade lasts. */
static void await_running(struct planner *p)
{
    bool failed = p->health.state == HEALTH_FAILED;
    msec_t deadline =
        upgrade_step_began(p) + (failed ? p->deadlines->failure : p->deadlines->deploy);
    if (!p->child || p->pause.user || (!child_is_paused(p) && p->health.state == HEALTH_GOOD)) {
        upgrade_end(p);
        planner_announce(p, NORMAL, "UpgradeFinished", "The upgrade has finished");
    } else if (planner_overdue(p, deadline)) {
        upgrade_end(p);
        planner_announce(p, WARNING, "DeadlineExceeded",
                         "The upgrade has finished, but Pipeline %s is not healthy; see "
                         "status.message",
                         k8s_name(p->child));
    } else if (!child_is_paused(p)) {
        planner_wait(p, "Resuming", deadline, "Waiting for Pipeline %s to run again: %s",
                     k8s_name(p->child), p->health.detail);
    }
}

/* No change above direct is due, or not any more: what an upgrade began is brought to its end. */
static void wind_up(struct planner *p)
{
    if (upgrade_is_approaching(p) && upgrade_wrote_nothing(p, p->status))
        start_resuming(p, "UpgradeCancelled", "The change is no longer to be made");
    else if (upgrade_is_approaching(p))
        upgrade_enter(p, STEP_DEPLOYING);
    else if (upgrade_step(p) == STEP_PAUSED_FOR_ISB)
        start_resuming(p, "Resuming", "The ISB has let go of its pause");
    else if (upgrade_step(p) == STEP_PAUSED_FOR_CONTROLLER)
        start_resuming(p, "Resuming", "The controller has let go of its pause");

    if (upgrade_step(p) == STEP_DEPLOYING)
        await_deployment(p);
    if (upgrade_step(p) == STEP_RESUMING)
        await_running(p);
}

/* A deletion that needs no drain does not wait for the upgrade of what it runs on. */
static bool goes_at_once(const struct planner *p)
{
    return k8s_deleted_at(p->rollout) &&
           (upgrade_has_nothing_to_lose(p) || consent_to_change(p) == CONSENT_AT_ONCE);
}

void plan_pipeline_upgrade(struct planner *p)
{
    const struct change *change = &p->change;
    if (p->request.ids && (!p->suspended || !p->child) && !goes_at_once(p))
        follow_request(p);
    else if (change->undecided || (p->suspended && upgrade_step(p) != STEP_RESUMING))
        hold_still(p);
    else if (change->due && change->class > CHANGE_DIRECT)
        carry_out(p);
    else
        wind_up(p);

    if (p->halted)
        return;
    if (!p->child)
        upgrade_supply_child(p);
    else if (change->due && change->class == CHANGE_DIRECT && !change->undecided &&
             !lifecycle_forbids_edits(p))
        upgrade_write(p);
}
