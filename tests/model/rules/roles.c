/* One child serves, only a trial is started beside it, and only a trial takes its place. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/rules/rules.h"

/* Two ISBs do no harm, and the old one cannot go before there is a new one to move to. */
static void judge_newcomer(struct world *world, const struct child *child)
{
    for (struct child *other = world->oracle->children; other; other = other->next)
        world_require(world,
                      other == child || other->family != child->family ||
                          other->role != ROLE_SERVES || !child_is_alive(other) || other->is_stray ||
                          child->family->kind == ISB_ROLLOUT,
                      "%s was created beside %s", child->name.text, other->name.text);
}

/* A pipeline that is on it already can still be replaced and healed. */
static void judge_placement(struct world *world, const struct child *pipeline)
{
    const struct family *isb = family_named(world, users_parent(pipeline->isb.text).text);
    if (!isb || !spell_is_known(world, isb->deleted))
        return;
    for (struct child *other = world->oracle->children; other; other = other->next)
        if (other != pipeline && other->family == pipeline->family &&
            streq(users_parent(other->isb.text).text, isb->name.text) &&
            other->created_at + SECOND > k8s_created_at(pipeline->family->rollout))
            return;
    world_require(world, false, "%s was started on an ISB that is being deleted",
                  pipeline->name.text);
}

static void judge_creation(struct world *world, const struct child *child)
{
    if (child->role == ROLE_SERVES)
        judge_newcomer(world, child);
    if (child_is_pipeline(child))
        judge_placement(world, child);
}

void judge_role(struct world *world, const struct deed *deed)
{
    const struct child *child = deed->child;
    if (child->is_stray)
        return;
    if (!deed->before)
        judge_creation(world, child);
    bool retires = str_in(k8s_label(deed->after, LABEL_STATE), STATE_RETIRED, STATE_KEPT);
    world_require(world, !retires || child->role != ROLE_SERVES,
                  "%s was retired, and none has taken its place", child->name.text);
}
