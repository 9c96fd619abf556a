/* Tells whether a child's pods are ready. Numaflow takes pods that are Pending for healthy, so only
 * their number does. */
#pragma once

#include "rollout/round/round.h"

/* Appends to `faults`, which is kept short, what is not ready of a Pipeline or a MonoVertex.
 * Returns false while that is not known. `poll` is as for follow_vertices(). */
bool pods_find_faults(struct planner *p, const json_t *child, msec_t poll, json_t *faults);
