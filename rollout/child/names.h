/* The names of children: the rollout's, and a number that wraps. */
#pragma once

#include "rollout/round/round.h"

/* How many names have been given out since this child's, as higher is not newer. */
int64_t names_since(const json_t *child, const json_t *rollout);

bool name_is_free(struct planner *p, const char *name);

/* The name that the rollout's next child gets, or NULL after failing the rollout. */
const char *name_next(struct planner *p);

/* Moves `status.nameCount` past it. */
void name_spend(struct planner *p, const char *name);

/* Both, and records it as `pendingChild`, so that a pass that dies leaves no stray child. */
const char *name_reserve(struct planner *p);
