#include "tests/model/facts/consents.h"

#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/trimtab.h"

/* The other family that has a say: the changer, or that of an ISB whose replacement makes the
 * Pipeline move. NULL if there is none. */
static struct family *platform_behind(const struct world *world, const struct child *pipeline,
                                      struct family *changer)
{
    if (changer != pipeline->family)
        return changer;
    const struct child *home = child_named(world, pipeline->isb.text);
    if (!home || spell_is_known(world, changer->deleted))
        return NULL;
    for (struct child *other = world->oracle->children; other; other = other->next)
        if (other->family == home->family && other != home && other->object)
            return home->family;
    return NULL;
}

bool policy_is_auto(const struct world *world, const struct child *pipeline,
                    const struct family *changer)
{
    return spell_held_lately(world, pipeline->family->has_no_policy) &&
           spell_held_lately(world, changer->has_no_policy);
}

bool policy_is_proceed(const struct world *world, const struct child *pipeline,
                       struct family *changer)
{
    const struct family *platform = platform_behind(world, pipeline, changer);
    return spell_held_lately(world, pipeline->family->proceeds) ||
           (platform && spell_held_lately(world, pipeline->family->has_no_policy) &&
            spell_held_lately(world, platform->proceeds));
}

bool strategy_skips_drain(const struct world *world, const struct family *changer)
{
    return spell_held_lately(world, changer->no_strategy) &&
           (changer->kind == CONTROLLER_ROLLOUT || !spell_is_known(world, changer->deleted));
}

static bool use(const struct world *world, struct family *giver, msec_t asked_at)
{
    struct annotation *annotation = &giver->allows_loss;
    if (!spell_held_lately(world, annotation->stands))
        return false;
    if (annotation->used_at)
        return asked_at <= annotation->used_at;
    msec_t committed_at = giver->changes.spec_committed_at;
    if (annotation->names_hash && committed_at > annotation->set_at &&
        !is_news(world, committed_at))
        return false;
    annotation->used_at = world->now;
    return true;
}

static msec_t own_change_began(const struct world *world, const struct family *family)
{
    return family_change_began(world, family, trimtab_write_sent_at(world));
}

bool annotation_allows_change(struct world *world, const struct child *pipeline,
                              struct family *changer)
{
    msec_t began = own_change_began(world, changer);
    struct family *platform = platform_behind(world, pipeline, changer);
    if (use(world, pipeline->family, began))
        return true;
    if (!platform)
        return false;
    /* A Pipeline that moves knows of its ISB's change from a view that may be stale. The
     * deletion of the ISB's rollout makes it no other move. */
    if (platform != changer)
        began = platform->deleted.holds
                    ? platform->changes.spec_committed_at
                    : family_change_began(world, platform, world->now - REACTION_TIME);
    return use(world, platform, began) || use(world, pipeline->family, began);
}

bool annotation_allows_pause(struct world *world, struct family *family)
{
    return spell_held_lately(world, family->paused) && use(world, family, family->paused.since);
}

bool annotation_allows_deletion(struct world *world, struct family *family)
{
    return family->deleted.holds && use(world, family, family->deleted.since);
}

void annotation_note_change(struct world *world, const struct deed *deed)
{
    enum child_role role = deed->child->role;
    bool changes =
        deed->before ? role == ROLE_SERVES && child_risk(deed) != RISK_NONE : role == ROLE_IS_TRIED;
    if (deed->by_trimtab && changes && !is_news(world, deed->family->allows_loss.set_at))
        use(world, deed->family, world->now);
}
