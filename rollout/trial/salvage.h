/* Drains what a failed trial has taken from the sources.
 *
 * The trial stays, so that it can be looked at or promoted after all. Its own code sees no further
 * message: it is given the promoted spec with its sources stopped, is drained by a pause, and gets
 * its own spec back. `status.trial.salvage` has the "step", and that spec as "tried" meanwhile.
 *
 *   Due -> Draining -> Restoring -> Over
 *   Draining -> Stuck -> Restoring, if it is to be promoted
 */
#pragma once

#include "rollout/round/round.h"

/* The fork's child with the spec that was tried, which is what the rollout is compared with. */
const json_t *salvage_child_as_tried(struct planner *trial);

/* Whether the child may have another spec than that. */
bool salvage_has_swapped_spec(const struct planner *trial);

/* Sets the fork's pins and pause, and says in `p->trial` how it stands. */
void salvage_follow(struct planner *p, struct planner *trial, bool is_forced);
