/* Carries a change of an ISB or a controller out, with its pipelines paused where the class demands
 * that.
 *
 * The request for a pause is `status.upgrade.id`. Each attempt has a new one, so that an answer to
 * an earlier request is never taken for one to this. */
#include "rollout/child/write.h"
#include "rollout/plan/stages.h"
#include "rollout/upgrade/steps.h"
#include "rollout/upgrade/survey.h"

static void apply(struct planner *p)
{
    if (p->change.class != CHANGE_REPLACE || p->kind->bare) {
        upgrade_write(p);
        return;
    }
    struct step *step = child_create(p);
    step_announce(step, NORMAL, "Replaced", "Created ISB %s to replace %s: %s",
                  str_or(json_str_at(p->status, "pendingChild"), ""), k8s_name(p->child),
                  p->change.cause);
}

static void ask_for_pause(struct planner *p)
{
    json_put_at(p->status, json_string(k8s_version(p->rollout)), "upgrade", "id");
}

/* Whether the vertices on it keep their pods, which have its `bufferConfig` in their environment.
 */
static bool spares_pods(const struct planner *p)
{
    const char *const *path = JSON_PATH("jetstream", "bufferConfig");
    return p->kind == ISB_ROLLOUT && p->change.class == CHANGE_RISKY &&
           streq(json_string_value(json_at_path(json_at(p->child, "spec"), path)),
                 json_string_value(json_at_path(rollout_spec(p->kind, p->rollout), path)));
}

static void begin(struct planner *p, const struct platform_users *users)
{
    const json_t *blocker = json_at(p->status, "upgrade", "blocker");
    if (upgrade_step(p) == STEP_BLOCKED &&
        !streq(survey_blocker_digest(p, json_str_at(blocker, "name")).text,
               json_str_at(blocker, "digest")))
        upgrade_end(p);
    if (!upgrade_begin(p))
        return;
    ask_for_pause(p);
    json_put_at(p->status, spares_pods(p) ? json_true() : NULL, "upgrade", "sparesPods");
    planner_announce(p, NORMAL, "UpgradeStarted",
                     "Pausing the pipelines on %s %s for a change of class %s: %s", p->kind->noun,
                     k8s_name(p->child), change_class_name(p->change.class), p->change.cause);
    if (json_array_size(users->unmanaged) > 0)
        planner_announce(p, WARNING, "UnmanagedPipelines",
                         "No PipelineRollout manages %s, so the change of %s %s neither pauses "
                         "nor waits for them; their messages are at risk",
                         planner_list(p, users->unmanaged), p->kind->noun, k8s_name(p->child));
}

/* The write has no precondition on the request or on the pipelines, so both are read afresh. */
static void go_ahead(struct planner *p, const struct survey *survey)
{
    const char *request = upgrade_request_of(p->status);
    if (!streq(request, upgrade_request_of(p->known))) {
        planner_wait(p, "Draining", upgrade_step_began(p) + p->deadlines->pause_margin,
                     "Asking the pipelines to pause");
        return;
    }
    json_put_at(p->status, json_string(k8s_version(p->child)), "upgrade", "writing");
    if (!planner_confirm(p, &p->kind->resource, k8s_name(p->rollout), request) ||
        !planner_confirm_all(p, &numaflow_pipelines, NULL, request))
        return;
    if (json_array_size(survey->undrained) > 0)
        upgrade_record_undrained(p, planner_list(p, survey->undrained));
    apply(p);
}

static void await_pipelines(struct planner *p, const struct platform_users *users)
{
    struct survey survey = survey_take(p, users);
    if (survey.blocker) {
        if (survey.for_windows)
            upgrade_hold_for_windows(p, survey.cause);
        else
            upgrade_hold(p, survey.cause, survey.may_retry);
        json_put_at(p->status,
                    json_pack("{s:s, s:s}", "name", survey.blocker, "digest",
                              survey_blocker_digest(p, survey.blocker).text),
                    "upgrade", "blocker");
    } else if (json_array_size(survey.awaited) > 0) {
        planner_wait(p, "Draining", survey.deadline,
                     "Waiting for %s to pause and drain, before a change of class %s: %s",
                     planner_list(p, survey.awaited), change_class_name(p->change.class),
                     p->change.cause);
    } else {
        go_ahead(p, &survey);
    }
}

static void pause_and_drain(struct planner *p, const struct platform_users *users)
{
    begin(p, users);
    if (upgrade_step_of(p->known) == STEP_RETRYING && upgrade_step(p) == STEP_RETRYING &&
        !survey_pause_lingers(p, users)) {
        upgrade_retry(p);
        ask_for_pause(p);
    }
    if (upgrade_step(p) == STEP_PAUSING)
        await_pipelines(p, users);
    if (upgrade_step(p) == STEP_RETRYING)
        planner_wait(p, "Retrying", upgrade_step_began(p) + 2 * p->deadlines->pause_margin,
                     "Resuming the pipelines, to try draining them again");
    if (upgrade_step(p) == STEP_BLOCKED)
        upgrade_report_block(p);
}

static void carry_out(struct planner *p)
{
    struct platform_users users = platform_users_of(p, p->child);
    if (upgrade_needs_drain(p)) {
        pause_and_drain(p, &users);
        return;
    }
    /* A replacement leaves this ISB as it is, and each pipeline moves by its own strategy. */
    const json_t *exposed = platform_users_all(p, &users);
    enum strategy strategy = config_strategy(p->config, p->rollout);
    const char *why = strategy == STRATEGY_PAUSE_AND_DRAIN ? "a controller that is down rules out"
                      : strategy == STRATEGY_NONE          ? "no-strategy skips"
                                                           : NULL;
    if (why && json_array_size(exposed) > 0 && p->change.class != CHANGE_REPLACE)
        upgrade_record_undrained(
            p, planner_text(p, "%s the drain of %s", why, planner_list(p, exposed)));
    apply(p);
}

static void finish(struct planner *p)
{
    upgrade_end(p);
    planner_announce(p, NORMAL, "UpgradeFinished", "The upgrade has finished");
}

static void await_deployment(struct planner *p)
{
    msec_t deadline;
    if (p->health.state == HEALTH_GOOD && p->retiring) {
        upgrade_end(p);
        upgrade_enter(p, STEP_MOVING);
        planner_announce(p, NORMAL, "Moving", "ISB %s is healthy; the pipelines move to it",
                         k8s_name(p->child));
    } else if (p->health.state == HEALTH_GOOD) {
        finish(p);
    } else if (upgrade_deploy_is_overdue(p, &deadline)) {
        upgrade_end(p);
    } else if (p->child) {
        planner_wait(p, "Deploying", deadline, "Waiting for %s %s to roll out: %s", p->kind->noun,
                     k8s_name(p->child), p->health.detail);
    }
}

static void await_move(struct planner *p)
{
    if (!p->retiring) {
        finish(p);
    } else if (planner_overdue(p, upgrade_step_began(p) + p->deadlines->deploy)) {
        upgrade_end(p);
        planner_announce(p, WARNING, "DeadlineExceeded",
                         "The old ISB is still in use after %s, and stays until it is not; see "
                         "status.message",
                         duration_format(p->deadlines->deploy).text);
    }
}

/* No change above direct is due, or not any more. A roll that an earlier spec began is seen out. */
static void wind_up(struct planner *p)
{
    if (upgrade_is_approaching(p) && upgrade_wrote_nothing(p, p->status) &&
        p->health.state != HEALTH_PROGRESSING) {
        upgrade_end(p);
        planner_announce(p, NORMAL, "UpgradeCancelled",
                         "The change is no longer to be made; the pipelines resume");
    } else if (upgrade_is_approaching(p)) {
        upgrade_enter(p, STEP_DEPLOYING);
    }
    if (upgrade_step(p) == STEP_DEPLOYING)
        await_deployment(p);
    if (upgrade_step(p) == STEP_MOVING)
        await_move(p);
}

void plan_platform_upgrade(struct planner *p)
{
    const struct change *change = &p->change;
    if (change->undecided)
        return;
    if (change->due && change->class > CHANGE_DIRECT)
        carry_out(p);
    else
        wind_up(p);

    if (!p->child)
        upgrade_supply_child(p);
    else if (change->due && change->class == CHANGE_DIRECT)
        upgrade_write(p);
}

/* An update whose reply was lost can still land, and must not once the pipelines are running again.
 * It names a version of the child, so any other write to that rules it out. */
void plan_platform_fence(struct planner *p)
{
    const char *request = upgrade_request_of(p->known);
    if (!p->child || !request || streq(request, upgrade_request_of(p->status)) ||
        !streq(json_str_at(p->known, "upgrade", "writing"), k8s_version(p->child)))
        return;
    planner_start_over(p);
    json_t *patch = k8s_patch_for(p->child, json_object());
    k8s_set_label(patch, LABEL_NUDGE, k8s_version(p->child));
    planner_write(p, K8S_PATCH, p->kind->child, k8s_name(p->child), patch);
    p->halted = true;
}
