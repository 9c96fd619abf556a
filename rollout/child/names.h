/* This file gives out the names of children: the rollout's, and a number that wraps. */
#pragma once

#include "rollout/observe/child.h"

bool name_is_free(struct round *r, const struct child *child, const char *name);

/* The name that the rollout's next child gets, or NULL after failing the rollout. */
const char *name_next(struct round *r, const struct child *child);

/* Moves `status.nameCount` past it. */
void name_spend(struct round *r, const char *name);

/* Both, and records it as `pendingChild`, so that a pass that dies leaves no stray child. */
const char *name_reserve(struct round *r, const struct child *child);
