/* A state that comes and goes, timed so that a rule can allow for a stale view of it. */
#pragma once

#include "tests/model/world.h"

/* Zero-initialise it. */
struct spell {
    bool holds;
    msec_t since, until; /* when it last began, and last ended */
};

void spell_note(const struct world *world, struct spell *spell, bool holds);

bool spell_has_lasted(const struct world *world, struct spell spell, msec_t duration);
bool spell_held_since(struct spell spell, msec_t when);

/* Whether every write that lands now was planned with the state in view. Such a state binds. */
bool spell_is_known(const struct world *world, struct spell spell);

/* Whether a write that lands now may have been planned with it in view. Such a state excuses. */
bool spell_held_lately(const struct world *world, struct spell spell);

/* Whether that was so short a time ago that Trimtab may not know. */
bool is_news(const struct world *world, msec_t when);
