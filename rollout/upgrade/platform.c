#include "rollout/upgrade/platform.h"

#include "rollout/child/write.h"
#include "rollout/observe/restore.h"
#include "rollout/upgrade/apply.h"
#include "rollout/upgrade/route.h"
#include "rollout/upgrade/steps.h"
#include "rollout/upgrade/survey.h"

#define REPORT_INTERVAL (2 * SECOND)

/* How much sooner than they would need to that the pipelines which stand by are called. */
#define HEAD_START (5 * SECOND)

/* The old ISB stays as it is, so nobody pauses for this: each pipeline moves in its own time. */
static void create_successor(struct round *r, struct child *child)
{
    struct step *step = child_create(r, child);
    child->edited |= step != NULL; /* or a heal would label it as promoted beside its successor */
    step_announce(step, NORMAL, "Replaced", "Created ISB %s to replace %s: %s",
                  str_or(child->status->pending_name, ""), child->name, child->change.cause);
    if (r->strategy != STRATEGY_NONE)
        upgrade_enter(r, UPGRADE_DEPLOYING);
}

static void ask_for_pause(struct round *r, const struct child *child,
                          const struct platform_users *users)
{
    bool has_order =
        json_array_size(users->managed) > 1 && consent_to_change(r, child) != CONSENT_AT_ONCE;
    r->status->upgrade.request = k8s_version(r->rollout->object);
    r->status->upgrade.threshold = has_order ? UPGRADE_SIZING : 0;
}

/* The pods have its `bufferConfig` in their environment. */
bool isb_spares_pods(const struct round *r, const struct child *child)
{
    const char *const *path = JSON_PATH("jetstream", "bufferConfig");
    return child->change.class == CHANGE_RISKY &&
           streq(json_string_value(json_at_path(child_spec(child), path)),
                 json_string_value(json_at_path(r->rollout->spec, path)));
}

static void begin(struct round *r, const struct child *child, const struct platform_users *users)
{
    const struct platform_kind *platform = r->kind->platform;
    const struct blocker_record *blocker = &child->upgrade->blocker;
    if (child->upgrade->step == UPGRADE_BLOCKED && blocker->name &&
        !streq(survey_blocker_digest(r, child, users, blocker->name), blocker->digest))
        upgrade_end(r);
    if (!upgrade_begin(r, child))
        return;
    ask_for_pause(r, child, users);
    r->status->upgrade.spares_pods = platform->spares_pods && platform->spares_pods(r, child);
    round_announce(r, NORMAL, "UpgradeStarted",
                   "Pausing the pipelines on %s %s for a change of class %s: %s", r->kind->noun,
                   child->name, change_class_name(child->change.class), child->change.cause);
    if (json_array_size(users->unmanaged) > 0)
        round_announce(r, WARNING, "UnmanagedPipelines",
                       "No PipelineRollout manages %s, so the change of %s %s neither pauses nor "
                       "drains them; their messages are at risk",
                       round_list(r, users->unmanaged), r->kind->noun, child->name);
}

/* A write that never lands must not keep the pipelines paused for ever. */
static bool write_is_overdue(struct round *r, const struct child *child)
{
    msec_t since = MAX(upgrade_step_began(r, child), r->input->cluster->active_since);
    return (r->stored->phase == PHASE_FAILED ||
            streq(r->stored->waiting.reason, waits[WAIT_API_SERVER].reason)) &&
           round_overdue(r, round_deadline(r, since, r->deadlines->pipelines));
}

/* The write has no precondition on the request or on the pipelines, so both are read afresh. */
static void go_ahead(struct round *r, struct child *child, const struct survey *survey)
{
    const char *request = child->upgrade->request;
    if (!streq(request, r->stored->upgrade.request)) {
        round_wait_until(r, WAIT_DRAINING,
                         upgrade_step_began(r, child) + r->deadlines->pause_margin,
                         "Asking the pipelines to pause");
        return;
    }
    if (write_is_overdue(r, child)) {
        upgrade_hold(r, child, &(struct hold){"the API server has not taken the write"});
        return;
    }
    r->status->upgrade.writing = k8s_version(child->object);
    if (!round_confirm(r, &r->kind->resource, r->rollout->name, request) ||
        !round_confirm_all(r, &numaflow_pipelines, NULL, request))
        return;
    if (json_array_size(survey->undrained) > 0)
        upgrade_own_up(r, child, round_list(r, survey->undrained),
                       child->change.class > CHANGE_RISKY ? survey_cost_now(r, survey) : 0);
    apply_in_place(r, child);
}

/* Each of thousands of pipelines may bring news every few seconds, and status follows less often.
 */
static void report_backlog(struct round *r, const struct survey *survey)
{
    struct backlog_record *backlog = &r->status->backlog;
    if (!survey->left || r->now < r->stored->backlog.counted_at + REPORT_INTERVAL) {
        *backlog = survey->left ? r->stored->backlog : (struct backlog_record){0};
        return;
    }
    *backlog = (struct backlog_record){.messages = round_keep(r, json_integer(survey->left)),
                                       .empty_at = survey->empty_at,
                                       .counted_at = r->second,
                                       .no_count = json_array_size(survey->uncounted) > 0};
}

/* Each call wakes every pipeline, so it is for all that take at least half as long as the slowest.
 */
static void call_standbys(struct round *r, const struct survey *survey)
{
    msec_t due = survey->drained_at - survey->longest_standby * SECOND - HEAD_START;
    if (r->now < due) {
        if (survey->drained_at != NOT_FORESEEN)
            round_wake_at(r, due);
        return;
    }
    int64_t half = survey->longest_standby / 2;
    r->status->upgrade.threshold = half * SECOND > HEAD_START ? half : 0;
    r->status->upgrade.called_at = r->second;
}

static void report_awaited(struct round *r, const struct child *child, const struct survey *survey)
{
    bool names_any = json_array_size(survey->awaited) > 0;
    round_wait_until(
        r, WAIT_DRAINING, survey->deadline,
        "Waiting for %s to pause and drain%s, before a change of class %s: %s",
        names_any ? round_list(r, survey->awaited) : "its pipelines",
        names_any && survey->standing_by
            ? round_text(r, ", and then for %zu more that run until then", survey->standing_by)
            : "",
        change_class_name(child->change.class), child->change.cause);
}

static void await_pipelines(struct round *r, struct child *child,
                            const struct platform_users *users)
{
    struct survey survey = survey_take(r, child, users);
    report_backlog(r, &survey);
    if (survey.blocker) {
        if (survey.for_windows)
            upgrade_hold_for_windows(r, child, survey.cause);
        else
            upgrade_hold(r, child,
                         &(struct hold){survey.cause, survey.may_retry,
                                        .cost = upgrade_cost(r, child, survey_cost(&survey))});
        r->status->upgrade.blocker = (struct blocker_record){
            NULL, survey.blocker, survey_blocker_digest(r, child, users, survey.blocker)};
    } else if (json_array_size(survey.awaited) + survey.standing_by > 0) {
        if (survey.standing_by)
            call_standbys(r, &survey);
        report_awaited(r, child, &survey);
    } else {
        go_ahead(r, child, &survey);
    }
}

/* The pipelines have to have seen the last request go. */
static void await_retry(struct round *r, const struct child *child,
                        const struct platform_users *users)
{
    assert(users);
    if (r->stored->upgrade.step == UPGRADE_RETRYING && !survey_pause_lingers(r, child, users)) {
        upgrade_retry(r);
        ask_for_pause(r, child, users);
    } else {
        round_wait_until(r, WAIT_RETRYING,
                         upgrade_step_began(r, child) + 2 * r->deadlines->pause_margin,
                         "Resuming the pipelines, to try draining them again");
    }
}

static void finish(struct round *r)
{
    upgrade_end(r);
    round_announce(r, NORMAL, "UpgradeFinished", "The upgrade has finished");
}

static void await_deployment(struct round *r, const struct family *family)
{
    const struct child *child = &family->promoted;
    if (child->health.state == HEALTH_GOOD && family->retiring) {
        upgrade_end(r);
        upgrade_enter(r, UPGRADE_MOVING);
        round_announce(r, NORMAL, "Moving", "ISB %s is healthy; the pipelines move to it",
                       child->name);
    } else if (child->health.state == HEALTH_GOOD) {
        finish(r);
    } else if (!upgrade_await_deployment(r, child,
                                         round_text(r, "Waiting for %s %s to roll out: %s",
                                                    r->kind->noun, str_or(child->name, ""),
                                                    child->health.detail))) {
        upgrade_end(r);
    }
}

static void await_move(struct round *r, const struct family *family)
{
    if (family->moves_await_policy)
        return;
    if (moves_have_awaited_policy(r))
        r->status->upgrade.since = r->second;
    if (!family->retiring) {
        finish(r);
    } else if (round_overdue(r, round_deadline(r, upgrade_step_began(r, &family->promoted),
                                               r->deadlines->deploy))) {
        upgrade_end(r);
        round_announce(r, WARNING, "DeadlineExceeded",
                       "The old ISB is still in use after %s, and stays until it is not; see "
                       "status.message",
                       duration_format(r->deadlines->deploy).text);
    } else {
        round_wait(r, WAIT_MOVING, "Waiting for the old ISB to go");
    }
}

/* The change is no longer due. A roll that an earlier spec began is seen out. */
static void leave_approach(struct round *r, const struct child *child)
{
    if (!upgrade_wrote_nothing(r, child, child->upgrade) ||
        child->health.state == HEALTH_PROGRESSING) {
        upgrade_enter(r, UPGRADE_DEPLOYING);
        return;
    }
    upgrade_end(r);
    round_announce(r, NORMAL, "UpgradeCancelled",
                   "The change is no longer to be made; the pipelines resume");
}

/* `users` is NULL unless a change is waiting for them. */
static void follow_step(struct round *r, struct family *family, const struct platform_users *users)
{
    struct child *child = &family->promoted;
    if (!users && upgrade_is_approaching(child->upgrade)) {
        leave_approach(r, child);
        return;
    }
    switch (child->upgrade->step) {
    case UPGRADE_PAUSING:
        await_pipelines(r, child, users);
        break;
    case UPGRADE_RETRYING:
        await_retry(r, child, users);
        break;
    case UPGRADE_BLOCKED:
        upgrade_report_block(r, child);
        break;
    case UPGRADE_DEPLOYING:
        await_deployment(r, family);
        break;
    case UPGRADE_MOVING:
        await_move(r, family);
        break;
    default:
        break;
    }
}

static void follow_steps(struct round *r, struct family *family, const struct platform_users *users)
{
    for (enum upgrade_step last = UPGRADE_NONE; last != r->status->upgrade.step;) {
        last = r->status->upgrade.step;
        follow_step(r, family, users);
    }
}

static void carry_out(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    struct route route = route_of(r, child);
    if (route.way == ROUTE_DRAIN || route.way == ROUTE_BLOCKED) {
        struct platform_users users = platform_users_of(r, child->object);
        begin(r, child, &users);
        follow_steps(r, family, &users);
        return;
    }
    if (route.way == ROUTE_UNDRAINED)
        upgrade_own_up(r, child, route.undrained, UNCOUNTED);
    if (child->change.class == CHANGE_REPLACE && r->kind->hosts_buffers)
        create_successor(r, child);
    else
        apply_in_place(r, child);
}

void platform_upgrade(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    const struct change *change = &child->change;
    r->status->backlog = (struct backlog_record){0};
    if (change->undecided)
        return;
    if (change->due && change->class > CHANGE_DIRECT && !restore_defers(r, upgrade_title(r, child)))
        carry_out(r, family);
    else
        follow_steps(r, family, NULL);

    if (!child->object)
        apply_creation(r, family);
    else if (change->due && change->class == CHANGE_DIRECT)
        apply_in_place(r, child);
}

void platform_fence(struct round *r, struct child *child)
{
    const struct upgrade_record *stored = &r->stored->upgrade;
    if (!child->object || !stored->request || streq(stored->request, child->upgrade->request) ||
        !streq(stored->writing, k8s_version(child->object)))
        return;
    round_start_over(r);
    json_t *patch = k8s_patch_for(child->object, json_object());
    k8s_set_label(patch, LABEL_NUDGE, k8s_version(child->object));
    round_write(r, K8S_PATCH, r->kind->child, child->name, patch);
    r->halted = true;
}
