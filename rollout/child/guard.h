/* The guard keeps Kubernetes' garbage collector from deleting a child that holds messages, or
 * that pipelines run on.
 *
 * When a rollout is deleted in the foreground, the collector deletes its children whatever
 * finalizers it has, but for those that have another owner. A real one would do harm of its own:
 * the collector would take the rollout's reference off the child, which leaves the two just as
 * `--cascade=orphan` does. So the second owner is of a kind that no server has. The collector can
 * never learn that it is gone, and leaves the child exactly as it is. */
#pragma once

#include "rollout/round/round.h"

bool guard_is_needed(const struct rollout_kind *kind);

/* Gives `draft`, a new child or a copy of one, that owner, if its kind needs it. */
void guard_add(const struct round *r, json_t *draft);

/* Takes it off those that the rollout, which is being deleted, leaves behind: `all` of its
 * children, or those that have lost their reference to it. Returns whether none is left. */
bool guard_release(struct round *r, bool all);
