/* Whether a rollout can be carried out. Needs no cluster. */
#pragma once

#include "rollout/api/kind.h"

/* A child's name ends in a number up to this, after which it wraps. */
enum {
    LAST_CHILD_NUMBER = 999
};

/* Records every problem, with its path from the rollout's root. */
void rollout_check(const struct rollout_kind *kind, const json_t *rollout,
                   struct problems *problems);

/* A new array of the patterns in `heal.ignore`, parsed, and of what the kind always leaves to
 * others. Bad ones are left out. */
json_t *rollout_ignored_paths(const struct rollout_kind *kind, const json_t *rollout);
