#include "rollout/upgrade/steps.h"

#include "rollout/child/drift.h"
#include "rollout/child/write.h"
#include "rollout/observe/drain.h"
#include "rollout/observe/family.h"
#include "rollout/observe/windows.h"
#include "rollout/plan/stages.h"

#include <ctype.h>

enum {
    REMEMBERED_BYTES = 256 /* of the list of losses that have been owned up to */
};

static const char *const step_names[] = {
    [STEP_NONE] = "",
    [STEP_PAUSING] = "Pausing",
    [STEP_RETRYING] = "Retrying",
    [STEP_BLOCKED] = "Blocked",
    [STEP_DEPLOYING] = "Deploying",
    [STEP_PAUSED_FOR_ISB] = "PausedForISB",
    [STEP_PAUSED_FOR_CONTROLLER] = "PausedForController",
    [STEP_RESUMING] = "Resuming",
    [STEP_MOVING] = "Moving",
};

enum upgrade_step upgrade_step_of(const json_t *status)
{
    const char *name = json_str_at(status, "upgrade", "step");
    for (size_t i = 0; i < COUNT(step_names); i++)
        if (streq(name, step_names[i]))
            return (enum upgrade_step)i;
    return streq(json_str_at(status, "upgradeInProgress"), UPGRADE_PAUSE_AND_DRAIN) ? STEP_PAUSING
                                                                                    : STEP_NONE;
}

const char *upgrade_request_of(const json_t *status)
{
    if (json_at(status, "upgrade"))
        return json_str_at(status, "upgrade", "id");
    const json_t *pausing =
        json_find(json_at(status, "conditions"), "type", CONDITION_PAUSING_PIPELINES);
    bool adopted =
        upgrade_step_of(status) == STEP_PAUSING && streq(json_str_at(pausing, "status"), "True");
    return adopted ? "adopted" : NULL;
}

bool upgrade_request_is_in(const struct planner *p, const char *answered)
{
    return str_list_has(answered, upgrade_request_of(p->status));
}

enum upgrade_step upgrade_step(const struct planner *p)
{
    return upgrade_step_of(p->status);
}

int64_t upgrade_attempt(const json_t *status)
{
    return MIN(MAX(json_int_at(status, "upgrade", "attempt"), 1), UPGRADE_ATTEMPTS);
}

msec_t upgrade_step_began(const struct planner *p)
{
    msec_t since = time_at(p->status, "upgrade", "since");
    return since ? since : p->now;
}

bool upgrade_is_approaching(const struct planner *p)
{
    enum upgrade_step step = upgrade_step(p);
    return step == STEP_PAUSING || step == STEP_RETRYING || step == STEP_BLOCKED;
}

/* Such a controller pauses nothing, so waiting for it would keep a bad version in place. */
static bool controller_is_down(const struct planner *p)
{
    return json_true_at(p->status, "child", "overdue") ||
           streq(json_str_at(k8s_condition(p->child, CONDITION_HEALTHY), "reason"), "Degraded");
}

/* Numaflow may have written nothing yet, or may not be there at all. */
static bool was_never_built(const struct planner *p)
{
    return !json_at(p->child, "status", "phase") &&
           !k8s_has_finalizer(p->child, p->kind->finalizer);
}

bool upgrade_has_nothing_to_lose(const struct planner *p)
{
    return !pipeline_has_ingested(p->child) ||
           (p->isb.home_is_gone && !windows_open_in(p->child)) ||
           (k8s_deleted_at(p->rollout) && was_never_built(p));
}

const char *upgrade_spared_reduce(const struct planner *p)
{
    bool may_skip = p->change.class == CHANGE_RISKY && consent_to_change(p) != CONSENT_HOLD;
    return may_skip && !p->pause.user ? windows_lost_by_pause(p->child) : NULL;
}

const char *upgrade_reduce_at_stake(const struct planner *p)
{
    return str_or(windows_lost_by_change(p),
                  upgrade_needs_drain(p) ? windows_lost_by_pause(p->child) : NULL);
}

bool upgrade_needs_drain(const struct planner *p)
{
    if (p->kind->uses_isb && k8s_deleted_at(p->rollout))
        return !upgrade_has_nothing_to_lose(p);
    bool empty = p->kind->uses_isb ? upgrade_has_nothing_to_lose(p) || upgrade_spared_reduce(p)
                                   : p->kind->pauses;
    enum strategy strategy = config_strategy(p->config, p->rollout);
    bool drains = p->kind == CONTROLLER_ROLLOUT
                      ? strategy == STRATEGY_PAUSE_AND_DRAIN && !controller_is_down(p)
                      : strategy != STRATEGY_NONE;
    return p->change.class > CHANGE_DIRECT && !empty && drains;
}

static json_t *child_identity(const struct planner *p)
{
    AUTO_JSON json_t *identity =
        json_pack("[s?, s]", k8s_uid(p->child), hash_spec(json_at(p->child, "spec")).text);
    return json_string(hash_json(identity).text);
}

bool upgrade_wrote_nothing(struct planner *p, const json_t *status)
{
    return json_equal(planner_keep(p, child_identity(p)), json_at(status, "upgrade", "from"));
}

void upgrade_enter(struct planner *p, enum upgrade_step step)
{
    if (streq(json_str_at(p->status, "upgrade", "step"), step_names[step]))
        return;
    const char *request = upgrade_request_of(p->status);
    json_put_at(p->status, json_string(request), "upgrade", "id");
    json_put_at(p->status, json_string(step_names[step]), "upgrade", "step");
    json_put_at(p->status, json_time(p->now), "upgrade", "since");
    json_put_at(p->status, json_string(UPGRADE_PAUSE_AND_DRAIN), "upgradeInProgress");
}

void upgrade_end(struct planner *p)
{
    json_remove_at(p->status, "upgrade");
    json_remove_at(p->status, "upgradeInProgress");
}

/* What the user can change to have a blocked upgrade tried again. */
static json_t *terms(const struct planner *p)
{
    AUTO_JSON json_t *terms =
        json_pack("[s, s?, s?, i, i, b, O?]", p->spec_hash.text, p->target.isb, p->target.instance,
                  (int)p->change.class, (int)consent_to_change(p), p->pause.user,
                  json_at(rollout_spec(p->kind, p->rollout), "lifecycle"));
    if (k8s_deleted_at(p->rollout))
        json_array_append_new(terms, json_string("deletion"));
    return json_string(hash_json(terms).text);
}

bool upgrade_begin(struct planner *p)
{
    json_t *target = planner_keep(p, terms(p));
    bool fresh =
        !upgrade_is_approaching(p) || !json_equal(target, json_at(p->status, "upgrade", "target"));
    if (fresh) {
        upgrade_end(p);
        upgrade_enter(p, STEP_PAUSING);
        json_put_at(p->status, json_incref(target), "upgrade", "target");
        json_put_at(p->status, json_integer(1), "upgrade", "attempt");
    }
    json_put_at(p->status, child_identity(p), "upgrade", "from");
    return fresh;
}

const char *upgrade_title(struct planner *p)
{
    if (p->kind->uses_isb && k8s_deleted_at(p->rollout))
        return "the deletion of the rollout";
    return planner_text(p, "a change of class %s (%s)", change_class_name(p->change.class),
                        p->change.cause);
}

static const char *capitalized(struct planner *p, const char *text)
{
    return planner_text(p, "%c%s", toupper((unsigned char)*text), text + 1);
}

static const char *ways_out(const struct planner *p)
{
    bool may_drain = !json_true_at(p->status, "upgrade", "losesWindows");
    if (!p->kind->uses_isb || !k8s_deleted_at(p->rollout))
        return may_drain ? "Remove the cause and change the spec, raise "
                           "lifecycle.pauseGracePeriodSeconds, revert the change"
                         : "Revert the change";
    return may_drain ? "Raise lifecycle.pauseGracePeriodSeconds, keep the Pipeline by deleting the "
                       "rollout again with --cascade=orphan"
                     : "Keep the Pipeline by deleting the rollout again with --cascade=orphan";
}

static const char *block_message(struct planner *p)
{
    const char *cause = str_or(json_str_at(p->status, "upgrade", "cause"), "a drain failed");
    return planner_text(p, "%s is held back: %s. %s, or accept losing messages with %s",
                        capitalized(p, upgrade_title(p)), cause, ways_out(p),
                        consent_instruction(p));
}

void upgrade_hold(struct planner *p, const char *cause, bool may_retry)
{
    int64_t attempt = upgrade_attempt(p->status);
    bool blocked = !may_retry || attempt == UPGRADE_ATTEMPTS;
    upgrade_enter(p, blocked ? STEP_BLOCKED : STEP_RETRYING);
    json_put_at(p->status, json_message("%s", cause), "upgrade", "cause");
    json_remove_at(p->status, "upgrade", "id");
    if (blocked)
        planner_announce(p, WARNING, "UpgradeBlocked", "%s", block_message(p));
    else
        planner_announce(p, WARNING, "UpgradeRetrying",
                         "%s; resuming, to try again with the grace period doubled (%d of %d)",
                         cause, (int)attempt + 1, UPGRADE_ATTEMPTS);
}

void upgrade_hold_for_windows(struct planner *p, const char *cause)
{
    json_put_at(p->status, json_true(), "upgrade", "losesWindows");
    upgrade_hold(p, cause, false);
}

void upgrade_retry(struct planner *p)
{
    json_put_at(p->status, json_integer(upgrade_attempt(p->status) + 1), "upgrade", "attempt");
    upgrade_enter(p, STEP_PAUSING);
}

void upgrade_report_block(struct planner *p)
{
    p->blocked = block_message(p);
    planner_wait(p, "UpgradeBlocked", 0, "%s", p->blocked);
}

/* One round can own up to several, so the last one before it is not enough to remember. */
void upgrade_record_loss(struct planner *p, const char *change, const char *message)
{
    const char *earlier = json_str_at(p->status, "undrained", "change");
    if (str_list_has(earlier, change))
        return;
    planner_announce(p, WARNING, "Undrained", "%s", message);
    json_put_at(p->status,
                json_pack("{s:o, s:o, s:o}", "time", json_time(p->now), "change",
                          json_sprintf("%s,%.*s", change, REMEMBERED_BYTES, str_or(earlier, "")),
                          "message", json_message("%s", message)),
                "undrained");
}

void upgrade_record_undrained(struct planner *p, const char *what)
{
    /* The same change can come up again, but not on the same generation of the same child. */
    upgrade_record_loss(p,
                        planner_text(p, "%s/%lld/%s", k8s_uid(p->child),
                                     (long long)k8s_generation(p->child), p->spec_hash.text),
                        planner_text(p, "Going on with %s, though %s. %s", upgrade_title(p), what,
                                     p->change.class >= CHANGE_DESTRUCTIVE
                                         ? "Messages in its buffers may be lost"
                                         : "The messages stay in their buffers"));
}

bool upgrade_deploy_is_overdue(struct planner *p, msec_t *ret_deadline)
{
    *ret_deadline = MAX(upgrade_step_began(p), own_child_changed_at(p)) + p->deadlines->deploy;
    if (!planner_overdue(p, *ret_deadline))
        return false;
    if (p->child)
        json_put_at(p->status, json_true(), "child", "overdue");
    planner_announce(p, WARNING, "DeadlineExceeded",
                     "The %s has not been deployed within %s; the pause is released. See "
                     "status.message, and revert the change if it is at fault",
                     p->kind->noun, duration_format(p->deadlines->deploy).text);
    return true;
}

void upgrade_write(struct planner *p)
{
    const struct change *change = &p->change;
    struct step *step = child_update(p);
    if (change->verdict == VERDICT_DRIFT)
        drift_heals(step, drift_describe(p, change->paths, change->manager));
    else
        step_announce(step, NORMAL, "Updated", "Updated %s of %s %s (class %s)", change->paths,
                      p->kind->noun, k8s_name(p->child), change_class_name(change->class));
    planner_wait(p, "Updating", 0, "Updating %s %s", p->kind->noun, k8s_name(p->child));
}

void upgrade_apply(struct planner *p)
{
    if (p->change.class != CHANGE_REPLACE) {
        upgrade_write(p);
        return;
    }
    child_delete(p, p->child);
    planner_wait(p, "Replacing", 0, "Replacing %s %s: %s", p->kind->noun, k8s_name(p->child),
                 p->change.cause);
}

/* Whether the last child was deleted by somebody else, and nothing has been declared since. */
static bool lost_child(const struct planner *p)
{
    return streq(json_str_at(p->known, "child", "hash"), p->spec_hash.text) &&
           !streq(json_str_at(p->known, "pendingChange", "class"),
                  change_class_name(CHANGE_REPLACE));
}

/* Two Pipelines would read the same sources. Two ISBs do no harm, and an old one cannot go before
 * its pipelines have a new one to move to. */
static bool predecessors_are_gone(struct planner *p)
{
    JSON_EACH (other, p->others) {
        bool namesake = p->kind->bare && streq(k8s_name(other), k8s_name(p->rollout));
        if ((p->kind->uses_isb || namesake) && k8s_deleted_at(other) &&
            (!await_removal(p, other) || namesake))
            return false;
    }
    return true;
}

void upgrade_supply_child(struct planner *p)
{
    const char *last = json_str_at(p->known, "child", "name");
    const char *drift =
        lost_child(p) ? planner_text(p, "%s %s, which was deleted", p->kind->noun, last) : NULL;
    if (drift && !drift_may_heal(p, drift, false)) {
        p->health.state = HEALTH_FAILED;
        return;
    }
    p->pending = true;
    if (!p->valid || p->suspended || !predecessors_are_gone(p))
        return;
    if (p->isb.obstacle) {
        await_isb(p);
        return;
    }
    struct step *step = child_create(p);
    const char *name = json_str_at(p->status, "pendingChild");
    if (drift)
        drift_heals(step, planner_text(p, "%s, as %s", drift, name));
    else if (last)
        step_announce(step, NORMAL, "Replaced", "Replaced %s %s with %s", p->kind->noun, last,
                      name);
}

/* For a kind with no buffers, and so with nothing to drain. */
void plan_plain_upgrade(struct planner *p)
{
    if (!p->child)
        upgrade_supply_child(p);
    else if (p->change.due && !p->change.undecided)
        upgrade_apply(p);
}
