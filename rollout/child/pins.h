/* Temporary scale: a child that shares its load with a trial, has failed one, or is being drained
 * has its workloads pinned to a number of pods.
 *
 * For as long as that lasts its bounds are left out of the comparison of its content, and looked
 * after here. What they were is written onto the child along with the first pin, so they can be put
 * back whatever has become of the rollout's status. */
#pragma once

#include "rollout/round/round.h"

/* `pins` is a number of pods for each workload that is to have one, or NULL for none. */
void pins_set(struct planner *p, const json_t *pins);

/* New pins for all workloads of the spec, or for its sources. */
json_t *pins_at_zero(struct planner *p, const json_t *spec, bool only_sources);

/* Whether the child has, or has last been given, temporary scale. */
bool pins_are_on(const json_t *child);

/* Whether the child has the scale that it is to have. */
bool pins_are_met(struct planner *p);

/* Gives `draft`, a copy of the child or a new one, that scale. It gets a spec of its own. */
void pins_apply(struct planner *p, json_t *draft);

/* A copy of the child's spec with the bounds that it had before any pin. */
json_t *pins_lifted(struct planner *p);
