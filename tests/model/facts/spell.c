#include "tests/model/facts/spell.h"

#include "tests/model/trimtab.h"

void spell_note(const struct world *world, struct spell *spell, bool holds)
{
    if (holds && !spell->holds)
        spell->since = world->now;
    if (!holds && spell->holds)
        spell->until = world->now;
    spell->holds = holds;
}

bool spell_has_lasted(const struct world *world, struct spell spell, msec_t duration)
{
    return spell.holds && world->now - spell.since >= duration;
}

bool spell_held_since(struct spell spell, msec_t when)
{
    return spell.holds || spell.until > when;
}

bool spell_is_known(const struct world *world, struct spell spell)
{
    return spell_has_lasted(world, spell, REACTION_TIME);
}

bool spell_held_lately(const struct world *world, struct spell spell)
{
    return spell_held_since(spell, world->now - REACTION_TIME);
}

bool is_news(const struct world *world, msec_t when)
{
    return world->now - when < REACTION_TIME;
}
