#include "rollout/history/substitute.h"

#include "core/extent.h"
#include "rollout/api/limits.h"
#include "rollout/observe/approval.h"
#include "rollout/upgrade/steps.h"

bool substitute_can_be(const struct revision *spec)
{
    return spec->spec && extent_of(spec->spec).bytes <= HELD_LIMIT;
}

static void report(struct round *r)
{
    const struct substitute_record *it = &r->status->substitute;
    const char *cause = str_or(it->cause, "it was before its status was lost");
    if (it->reason == SUBSTITUTE_UNAPPROVED)
        approval_await(
            r, round_text(r, "A change of class %s (%s)", change_class_name(it->class), cause));
    else
        r->remarks.taken_back = round_text(
            r,
            "Spec %s is taken back, as %s; %s takes its place. Commit another, or try it again "
            "with `trimtab retry`",
            it->declared_hash, cause, str_or(it->hash, "nothing"));
}

/* What a round reads as the rollout's spec is about to change, so this one goes no further. */
static void await_switch(struct round *r)
{
    round_wait(r, WAIT_UPDATING, "%s", str_or(r->remarks.taken_back, "Taking the spec up"));
    r->halted = true;
}

void substitute_begin(struct round *r, struct substitute_record record, const struct revision *spec)
{
    record.declared_hash = r->rollout->declared_hash;
    if (substitute_can_be(spec)) {
        record.hash = spec->run.hash;
        record.spec = spec->spec;
    }
    r->status->substitute = record;
    report(r);
    if (r->remarks.unapproved)
        r->halted = true;
    else
        await_switch(r);
}

/* While the way back is blocked, a retry is of that. */
static bool is_over(const struct round *r)
{
    const struct substitute_record *it = &r->stored->substitute;
    if (r->rollout->suspended)
        return false;
    if (it->reason == SUBSTITUTE_UNAPPROVED)
        return approval_is_given(r) || abort_is_asked(r) || !approval_is_needed(r, it->class);
    return !streq(r->status->retried, r->stored->retried) &&
           r->stored->upgrade.step != UPGRADE_BLOCKED;
}

/* With no spec to go by, the rollout is tended as one that is invalid, so its pause still holds. */
static void leave_content_alone(struct round *r)
{
    if (r->status->upgrade.step == UPGRADE_BLOCKED) /* or it would take every retry */
        upgrade_end(r);
    r->valid = false;
    r->pending = true;
    round_wait(r, WAIT_APPROVAL, "%s", str_or(r->remarks.taken_back, ""));
}

void substitute_follow(struct round *r, struct child *child)
{
    (void)child;
    approval_forget_removed(r);
    if (!rollout_has_substitute(r->rollout)) {
        r->status->substitute = (struct substitute_record){0};
    } else if (is_over(r)) {
        r->status->substitute = (struct substitute_record){0};
        await_switch(r);
    } else {
        report(r);
        if (r->remarks.taken_back)
            abort_take(r); /* or it would undo the retry */
        if (!r->stored->substitute.spec)
            leave_content_alone(r);
    }
}
