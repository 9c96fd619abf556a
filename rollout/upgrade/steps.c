#include "rollout/upgrade/steps.h"

#include "rollout/observe/consent.h"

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

bool upgrade_begin(struct round *r, const struct child *child)
{
    struct upgrade_record *upgrade = &r->status->upgrade;
    const char *terms = terms_of(r, child);
    bool fresh = !upgrade_is_approaching(upgrade) || !streq(terms, upgrade->terms);
    if (fresh) {
        *upgrade = (struct upgrade_record){.terms = terms, .attempt = 1};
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

/* Those that lose nothing. */
static const char *ways_out(struct round *r, const struct child *child)
{
    const char *retreat =
        is_deletion(r) ? "keep the Pipeline by deleting the rollout again with --cascade=orphan"
                       : "revert the change";
    if (child->upgrade->loses_windows)
        return retreat;
    const char *remedy = is_deletion(r) ? "raise lifecycle.pauseGracePeriodSeconds"
                                        : "remove the cause and change the spec, raise "
                                          "lifecycle.pauseGracePeriodSeconds";
    return round_text(r, "%s, %s", child->pause.user ? "resume it so that it can drain" : remedy,
                      retreat);
}

static const char *block_message(struct round *r, const struct child *child)
{
    const char *title = upgrade_title(r, child);
    const char *ways = ways_out(r, child);
    return round_text(r, "%c%s is held back: %s. %c%s, or accept losing messages with %s",
                      toupper((unsigned char)*title), title + 1,
                      str_or(child->upgrade->cause, "a drain failed"),
                      toupper((unsigned char)*ways), ways + 1, consent_instruction(r));
}

void upgrade_hold(struct round *r, const struct child *child, const char *cause, bool may_retry)
{
    int64_t attempt = upgrade_attempt(child->upgrade);
    bool blocked = !may_retry || attempt == UPGRADE_ATTEMPTS;
    upgrade_enter(r, blocked ? UPGRADE_BLOCKED : UPGRADE_RETRYING);
    r->status->upgrade.cause = cause;
    r->status->upgrade.request = NULL;
    if (blocked)
        round_announce(r, WARNING, "UpgradeBlocked", "%s", block_message(r, child));
    else
        round_announce(r, WARNING, "UpgradeRetrying",
                       "%s; resuming, to try again with the grace period doubled (%d of %d)", cause,
                       (int)attempt + 1, UPGRADE_ATTEMPTS);
}

void upgrade_hold_for_windows(struct round *r, const struct child *child, const char *cause)
{
    r->status->upgrade.loses_windows = true;
    upgrade_hold(r, child, cause, false);
}

void upgrade_retry(struct round *r)
{
    r->status->upgrade.attempt = upgrade_attempt(&r->status->upgrade) + 1;
    upgrade_enter(r, UPGRADE_PAUSING);
}

void upgrade_report_block(struct round *r, const struct child *child)
{
    r->remarks.blocked = block_message(r, child);
    round_wait(r, WAIT_UPGRADE_BLOCKED, "%s", r->remarks.blocked);
}

void upgrade_own_up(struct round *r, const struct child *child, const char *what)
{
    /* The same change can come up again, but not on the same generation of the same child. */
    round_own_up(r,
                 round_text(r, "%s/%lld/%s", k8s_uid(child->object),
                            (long long)k8s_generation(child->object), child->hash),
                 round_text(r, "Going on with %s, though %s. %s", upgrade_title(r, child), what,
                            child->change.class >= CHANGE_DESTRUCTIVE
                                ? "Messages in its buffers may be lost"
                                : "The messages stay in their buffers"));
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
