#include "rollout/upgrade/apply.h"

#include "rollout/child/drift.h"
#include "rollout/child/write.h"
#include "rollout/observe/address.h"
#include "rollout/observe/isb_link.h"
#include "rollout/upgrade/steps.h"

void apply_in_place(struct round *r, struct child *child)
{
    const struct change *change = &child->change;
    struct step *step = child_update(r, child);
    if (change->verdict == VERDICT_DRIFT)
        drift_heals(step, drift_describe(r, child, change->paths, change->manager));
    else
        step_announce(step, NORMAL, "Updated", "Updated %s of %s %s (class %s)", change->paths,
                      r->kind->noun, child->name, change_class_name(change->class));
    round_wait(r, WAIT_UPDATING, "Updating %s %s", r->kind->noun, child->name);
}

void apply_change(struct round *r, struct child *child)
{
    if (child->change.class != CHANGE_REPLACE) {
        apply_in_place(r, child);
        return;
    }
    child_delete(r, child);
    round_wait(r, WAIT_REPLACING, "Replacing %s %s: %s", r->kind->noun, child->name,
               child->change.cause);
}

/* Whether the last child was deleted by somebody else, and nothing has been declared since. */
static bool was_lost(const struct child *child)
{
    return streq(child->stored->record.hash, child->hash) &&
           child->stored->change.class != CHANGE_REPLACE;
}

/* Two Pipelines would read the same sources. Two ISBs do no harm, and an old one cannot go before
 * its pipelines have a new one to move to. */
static bool predecessors_are_gone(struct round *r, const json_t *others)
{
    JSON_EACH (other, others) {
        bool namesake =
            streq(k8s_name(other), r->kind->bare ? r->rollout->name : address_kept_name(r));
        if ((r->kind->uses_isb || namesake) && k8s_deleted_at(other) &&
            (!family_await_removal(r, other) || namesake))
            return false;
    }
    return true;
}

void apply_creation(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    const char *last = child->stored->record.name;
    const char *drift =
        was_lost(child) ? round_text(r, "%s %s, which was deleted", r->kind->noun, last) : NULL;
    if (drift && !drift_may_heal(r, drift, false)) {
        child->health.state = HEALTH_FAILED;
        if (child->upgrade->step == UPGRADE_DEPLOYING) /* there is nothing to wait for */
            upgrade_end(r);
        return;
    }
    r->pending = true;
    if (!r->valid || r->rollout->suspended || !predecessors_are_gone(r, family->others))
        return;
    if (child->isb.obstacle) {
        isb_link_await(r, child);
        return;
    }
    struct step *step = child_create(r, child);
    const char *name = child->status->pending_name;
    if (drift)
        drift_heals(step, round_text(r, "%s, as %s", drift, name));
    else if (last)
        step_announce(step, NORMAL, "Replaced", "Replaced %s %s with %s", r->kind->noun, last,
                      name);
}

void apply_at_once(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    if (!child->object)
        apply_creation(r, family);
    else if (child->change.due && !child->change.undecided)
        apply_change(r, child);
}
