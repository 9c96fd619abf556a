/* This file notices that another writer keeps undoing heals, and says how long to back off from it.
 */
#pragma once

#include "core/json.h"
#include "core/units.h"

struct fight_limits {
    int64_t count; /* heals within `window` that make a fight */
    msec_t window, backoff, max_backoff;
};

struct fight {
    const json_t *times; /* of the recent heals, until a back-off begins */
    msec_t last;
    int64_t backoff_seconds;
};

/* Whether a quiet period has followed the last heal and any back-off. */
bool fight_is_over(const struct fight *fight, const struct fight_limits *limits, msec_t now);

/* Counts a heal at `now`. The array `arena` owns the new `times`. */
void fight_count_heal(struct fight *fight, const struct fight_limits *limits, msec_t now,
                      json_t *arena);

/* When the next heal may be made, or 0 if there is no fight. */
msec_t fight_backoff_ends(const struct fight *fight);
