/* The ledger loses only messages that have been given up, buffer by buffer. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/messages.h"
#include "tests/model/numaflow.h"
#include "tests/model/rules/rules.h"

static bool may_delete_buffers(const struct api_change *change)
{
    return str_in(change->plural, k8s_jobs.plural, numaflow_isbs.plural, k8s_stateful_sets.plural);
}

/* The ledger goes by name, and buffers outlive their Pipeline. */
static bool has_account(const struct world *world, const struct child *child)
{
    return child_is_pipeline(child) && child == child_named(world, child->name.text);
}

static bool restarts_spoiled_isb(const struct world *world, const struct api_change *change,
                                 const struct child *pipeline)
{
    const struct child *isb = child_named(world, pipeline->isb.text);
    return isb && isb->is_spoiled && streq(change->plural, k8s_stateful_sets.plural) &&
           streq(k8s_label(change->before, NUMAFLOW_ISB_NAME), isb->name.text);
}

void losses_expect(struct world *world, const struct api_change *change)
{
    if (!may_delete_buffers(change))
        return;
    for (struct child *child = world->oracle->children; child; child = child->next) {
        if (!has_account(world, child))
            continue;
        int64_t buffered = numaflow_totals(world, child->name.text).buffered;
        child->leftovers = MIN(child->leftovers, buffered);
        child->at_risk = restarts_spoiled_isb(world, change, child)
                             ? buffered
                             : messages_forfeited(world, child) + child->leftovers;
    }
}

void judge_losses(struct world *world, const struct api_change *change)
{
    if (!may_delete_buffers(change))
        return;
    for (struct child *child = world->oracle->children; child; child = child->next) {
        const char *name = child->name.text;
        int64_t lost = has_account(world, child) ? numaflow_totals(world, name).lost : child->lost;
        if (lost == child->lost)
            continue;
        world_say(world, "ledger", "%s has lost %lld messages", name, (long long)lost);
        world_count(world, "loss");
        world_require(world, lost - child->lost <= child->at_risk,
                      "Pipeline %s lost messages without consent", name);
        child->leftovers -= MIN(child->leftovers, lost - child->lost);
        child->lost = lost;
    }
}
