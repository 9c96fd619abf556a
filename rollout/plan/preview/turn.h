/* This file adds to a preview what the rollout's policies would have its change wait for. */
#pragma once

#include "rollout/observe/child.h"

/* Adds a step for each policy, and "policies": [{"namespace", "name", "wave", "soak",
 * "maxConcurrent", "maxFailures", "hold"}]. */
void preview_turn(struct round *r, const struct child *child);
