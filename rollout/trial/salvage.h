/* A salvage drains what a failed trial has taken from the sources.
 *
 * The trial stays, so that it can be looked at or promoted after all. Its own code sees no further
 * message: it is given the promoted spec with its sources stopped, is drained by a pause, and gets
 * its own spec back.
 *
 *   Due -> Draining -> Restoring -> Over
 *          Draining -> Stuck -> Restoring, if it is to be promoted */
#pragma once

#include "rollout/observe/family.h"

/* The trial with the spec that was tried, which is what the rollout is compared with. */
const json_t *salvage_object_as_tried(struct round *r, const struct child *trial);

/* Sets the trial's pins and pause, and says in the family's findings how it stands. */
void salvage_follow(struct round *r, struct family *family, bool is_forced);

/* A pause is the proof of its drain, and all that keeps pods from vertices that are ordered or not
 * yet scaled to zero. So this is for a failed trial that is about to end, too. */
void salvage_keep_pause(struct round *r, struct child *trial);

/* For a failed trial whose record is being rebuilt: finds whether it has the promoted spec. */
void salvage_recover(struct round *r, const struct child *promoted, const json_t *object);
