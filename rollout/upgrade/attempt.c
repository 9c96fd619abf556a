#include "rollout/upgrade/attempt.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/count.h"

/* An empty buffer stays so only if all before it are empty too. */
static const json_t *with_feeders(struct round *r, const struct child *child, const json_t *names)
{
    return names ? round_keep(r, pipeline_upstream(child_spec(child), names)) : NULL;
}

/* The write stops the vertices that it touches, and no resume follows the user's pause. */
const json_t *attempt_scope(struct round *r, const struct child *child)
{
    return child->pause.user ? NULL : with_feeders(r, child, child->change.disturbs);
}

static int64_t cost_by(struct round *r, const struct child *child, const json_t *by_vertex)
{
    const json_t *names = child->change.destroys;
    return count_within(by_vertex, names ? round_keep(r, pipeline_upstream(NULL, names)) : NULL);
}

int64_t attempt_cost(struct round *r, const struct child *child)
{
    const struct count_record *count = &child->record->count;
    return count_is_known(count) ? cost_by(r, child, count->by_vertex) : UNCOUNTED;
}

int64_t attempt_cost_now(struct round *r, const struct child *child)
{
    struct buffer_counts counts;
    return child->change.class >= CHANGE_DESTRUCTIVE && count_now(r, child, "cost", &counts)
               ? cost_by(r, child, counts.by_vertex)
               : UNCOUNTED;
}

/* A vertex that cannot work is found before anything is paused for it. */
static struct drain look(struct round *r, struct child *child)
{
    bool is_running = !child_is_paused(child) && !child->record->stopping_since;
    if (is_running && child->upgrade->step == UPGRADE_PAUSING &&
        child->health.state == HEALTH_FAILED)
        count_follow(r, child, child->upgrade->since);
    return drain_of_own_child(r, child);
}

/* Whether the drain has failed only where the change loses nothing. */
static bool may_give_up_the_rest(struct round *r, const struct child *child)
{
    const struct count_record *count = &child->record->count;
    const json_t *needed = with_feeders(r, child, child->change.destroys);
    if (!needed || !count_is_known(count))
        return false;
    return count->trouble_lasts ? !json_at(needed, str_or(count->vertex, ""))
                                : count_within(count->by_vertex, needed) == 0;
}

/* Returns the drain of what is still needed. */
static struct drain give_up_the_rest(struct round *r, struct child *child, const char *why)
{
    r->status->upgrade.given_up = why;
    child->record->count.began = 0; /* so that it is counted afresh */
    child->record->count.trouble_lasts = false;
    child->pause.awaited = with_feeders(r, child, child->change.destroys);
    return look(r, child);
}

struct attempt attempt_follow(struct round *r, struct child *child, enum consent consent)
{
    const struct change *change = &child->change;
    const struct upgrade_record *upgrade = child->upgrade;
    child->pause.stake = drain_stake(change->class, consent);
    child->pause.awaited =
        upgrade->given_up ? with_feeders(r, child, change->destroys) : attempt_scope(r, child);
    struct drain drain = look(r, child);
    if (drain.state == DRAIN_FAILED && consent == CONSENT_AUTO && !upgrade->given_up &&
        !r->halted && may_give_up_the_rest(r, child))
        drain = give_up_the_rest(r, child, drain_describe(r, child->object, &drain));

    if (drain.state == DRAIN_DONE && upgrade->given_up && child->pause.has_emptied)
        return (struct attempt){drain, RULING_GO_UNDRAINED, upgrade->given_up};
    return (struct attempt){drain, drain_ruling(&drain, change->class, consent),
                            drain_describe(r, child->object, &drain)};
}
