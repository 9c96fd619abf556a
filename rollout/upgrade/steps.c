#include "rollout/upgrade/steps.h"

#include "rollout/observe/consent.h"
#include "rollout/observe/count.h"
#include "rollout/observe/platform.h"

#include <ctype.h>

void upgrade_enter(struct round *r, enum upgrade_step step)
{
    struct upgrade_record *upgrade = &r->status->upgrade;
    if (upgrade->step == step)
        return;
    upgrade->step = step;
    upgrade->since = r->second;
    r->status->in_progress = IN_PROGRESS_DRAIN;
}

void upgrade_end(struct round *r)
{
    r->status->upgrade = (struct upgrade_record){0};
    r->status->in_progress = IN_PROGRESS_NONE;
}

static const char *identity_of(struct round *r, const struct child *child)
{
    AUTO_JSON json_t *identity =
        json_pack("[s?, s]", k8s_uid(child->object), hash_spec(child_spec(child)).text);
    return round_hash_text(r, identity);
}

bool upgrade_wrote_nothing(struct round *r, const struct child *child,
                           const struct upgrade_record *upgrade)
{
    return streq(identity_of(r, child), upgrade->from);
}

static const char *terms_of(struct round *r, const struct child *child)
{
    AUTO_JSON json_t *terms = json_pack("[s, s?, s?, i, i, b, O?]", child->hash, child->target.isb,
                                        child->target.instance, (int)child->change.class,
                                        (int)consent_to_change(r, child), child->pause.user,
                                        json_at(r->rollout->spec, "lifecycle"));
    if (r->rollout->deleting)
        json_array_append_new(terms, json_string("deletion"));
    return round_hash_text(r, terms);
}

static bool is_given_longer(const struct round *r, const struct upgrade_record *upgrade)
{
    return upgrade->step == UPGRADE_BLOCKED && upgrade->drain_seconds &&
           json_int_at(r->rollout->strategy, "ppnd", "maxDrainSeconds") > upgrade->drain_seconds &&
           drain_limit(r, r->rollout) / SECOND > upgrade->drain_seconds;
}

bool upgrade_is_under_way(struct round *r, const struct child *child)
{
    const struct upgrade_record *upgrade = &r->status->upgrade;
    return upgrade_is_approaching(upgrade) && !is_given_longer(r, upgrade) &&
           streq(terms_of(r, child), upgrade->terms);
}

bool upgrade_begin(struct round *r, const struct child *child)
{
    struct upgrade_record *upgrade = &r->status->upgrade;
    bool fresh = !upgrade_is_under_way(r, child);
    if (fresh) {
        *upgrade = (struct upgrade_record){.terms = terms_of(r, child),
                                           .attempt = 1,
                                           .drain_seconds = drain_limit(r, r->rollout) / SECOND};
        upgrade_enter(r, UPGRADE_PAUSING);
    }
    upgrade->from = identity_of(r, child);
    return fresh;
}

static bool is_deletion(const struct round *r)
{
    return r->kind->uses_isb && r->rollout->deleting;
}

const char *upgrade_title(struct round *r, const struct child *child)
{
    return is_deletion(r) ? "the deletion of the rollout"
                          : round_text(r, "a change of class %s (%s)",
                                       change_class_name(child->change.class), child->change.cause);
}

/* What would let it drain. */
static const char *remedy(struct round *r, const struct child *child)
{
    const char *broken = child->upgrade->broken;
    if (child->pause.user)
        return "resume it so that it can drain";
    if (!broken)
        return "remove the cause and set the annotation " ANNOTATION_RETRY " to a new value";
    if (is_deletion(r))
        return round_text(r, "give vertex %s what its pods lack", broken);
    return round_text(r, "mend vertex %s first, by a spec that keeps it%s", broken,
                      consent_to_change(r, child) == CONSENT_HOLD ? " and has onUndrained: Auto"
                                                                  : "");
}

/* Those that lose nothing. A revert is none if this change is the revert. */
static const char *ways_out(struct round *r, const struct child *child)
{
    const char *retreat =
        is_deletion(r) ? "keep the Pipeline by deleting the rollout again with --cascade=orphan"
                       : "revert the change";
    if (child->upgrade->loses_windows)
        return retreat;
    return rollout_is_returning(r->rollout) ? remedy(r, child)
                                            : round_text(r, "%s, %s", remedy(r, child), retreat);
}

static const char *block_message(struct round *r, const struct child *child)
{
    const char *title = upgrade_title(r, child);
    const char *ways = ways_out(r, child);
    return round_text(r, "%c%s is held back: %s. %c%s, or accept losing %s with %s",
                      toupper((unsigned char)*title), title + 1,
                      str_or(child->upgrade->cause, "a drain failed"),
                      toupper((unsigned char)*ways), ways + 1,
                      str_or(child->upgrade->cost, "messages"), consent_instruction(r));
}

const char *upgrade_cost(struct round *r, const struct child *child, int64_t messages)
{
    if (child->change.class < CHANGE_DESTRUCTIVE)
        return isb_serves_reduce(r, child) ? "what comes too late for a reduce"
                                           : "no message, only the drain,";
    return messages == UNCOUNTED ? "messages that could not be counted"
                                 : round_text(r, "%s (as counted at %s)", count_text(r, messages),
                                              timestamp_format(r->second).text);
}

void upgrade_hold(struct round *r, const struct child *child, const struct hold *hold)
{
    struct upgrade_record *upgrade = &r->status->upgrade;
    int64_t attempt = upgrade_attempt(upgrade);
    bool blocked = !hold->may_retry || attempt == UPGRADE_ATTEMPTS;
    upgrade_enter(r, blocked ? UPGRADE_BLOCKED : UPGRADE_RETRYING);
    upgrade->cause = hold->cause;
    upgrade->broken = hold->broken;
    upgrade->cost = hold->cost;
    upgrade->request = NULL;
    if (blocked)
        round_announce(r, WARNING, "UpgradeBlocked", "%s", block_message(r, child));
    else
        round_announce(r, WARNING, "UpgradeRetrying", "%s; resuming, to try again (%d of %d)",
                       hold->cause, (int)attempt + 1, UPGRADE_ATTEMPTS);
}

void upgrade_hold_for_windows(struct round *r, const struct child *child, const char *cause)
{
    r->status->upgrade.loses_windows = true;
    upgrade_hold(r, child, &(struct hold){cause});
}

void upgrade_retry(struct round *r)
{
    r->status->upgrade.attempt = upgrade_attempt(&r->status->upgrade) + 1;
    r->status->upgrade.given_up = NULL;
    upgrade_enter(r, UPGRADE_PAUSING);
}

void upgrade_report_block(struct round *r, const struct child *child)
{
    r->remarks.blocked = block_message(r, child);
    round_wait(r, WAIT_UPGRADE_BLOCKED, "%s", r->remarks.blocked);
}

static const char *fate_of(struct round *r, const struct child *child, int64_t lost)
{
    if (child->change.class < CHANGE_DESTRUCTIVE)
        return isb_serves_reduce(r, child)
                   ? "The messages stay in their buffers, but a reduce drops those that come late"
                   : "The messages stay in their buffers";
    return lost == UNCOUNTED ? "Messages in its buffers may be lost"
                             : round_text(r, "That costs %s", count_text(r, lost));
}

void upgrade_own_up(struct round *r, const struct child *child, const char *what, int64_t lost)
{
    bool destroys = child->change.class >= CHANGE_DESTRUCTIVE;
    /* The same change can come up again, but not on the same generations of child and rollout. */
    round_own_up(r,
                 round_text(r, "%s/%lld/%s/%lld", k8s_uid(child->object),
                            (long long)k8s_generation(child->object), child->hash,
                            (long long)k8s_generation(r->rollout->object)),
                 round_text(r, "Going on with %s, though %s. %s", upgrade_title(r, child), what,
                            fate_of(r, child, lost)),
                 destroys ? lost : 0);
}

bool upgrade_await_deployment(struct round *r, const struct child *child, const char *message)
{
    msec_t since = MAX(upgrade_step_began(r, child), child->record->changed_at);
    /* With no child, its creation says what is awaited. */
    if (child->object ? round_await(r, WAIT_DEPLOYING, since, "%s", message)
                      : !round_overdue(r, round_deadline(r, since, r->deadlines->deploy)))
        return true;
    child->record->overdue |= child->object != NULL;
    round_announce(r, WARNING, "DeadlineExceeded",
                   "The %s has not been deployed within %s; the pause is released. See "
                   "status.message, and revert the change if it is at fault",
                   r->kind->noun, duration_format(r->deadlines->deploy).text);
    return false;
}

const char *upgrade_retry_asked(struct round *r)
{
    const char *asked = k8s_annotation(r->rollout->object, ANNOTATION_RETRY);
    return asked ? json_string_value(round_keep(r, json_message("%s", asked))) : NULL;
}

void upgrade_follow_retry(struct round *r, struct child *child)
{
    const char *text = upgrade_retry_asked(r);
    if (!text || r->rollout->suspended || streq(text, r->status->retried))
        return;
    r->status->retried = text;
    if (child->upgrade->step == UPGRADE_BLOCKED)
        upgrade_end(r);
    r->status->trial.retry |= r->status->trial.name && status_trial_has_failed(r->status);
}
