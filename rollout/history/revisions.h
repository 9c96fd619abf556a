/* This file keeps a rollout's revisions. They are written when its spec changes, and read only to
 * go back to one, so none is watched or cached. Whatever needs a request here may halt the round.
 */
#pragma once

#include "rollout/observe/child.h"
#include "rollout/record/revision.h"

/* Whether the spec that was last let in is known, and is not the rollout's. */
bool revisions_lack_spec(const struct round *r, const struct child *promoted);

/* The `spec` of each of these is NULL if it cannot be had. */

/* The revision with this number. */
struct revision revisions_get(struct round *r, int64_t number);

/* The spec that the child was last given. If no revision has it, it is worked out from the child
 * itself, and is none if that is invalid. */
struct revision revisions_of_child(struct round *r, const struct child *promoted);

/* Rebuilds `status.history` from the revisions that exist, and returns the newest. */
struct revision revisions_recall(struct round *r, const struct child *promoted);

/* Makes the rollout's spec the current revision, and drops those that are too old. The first change
 * also saves the spec that ran before it. */
void revisions_add(struct round *r, const struct child *promoted);
