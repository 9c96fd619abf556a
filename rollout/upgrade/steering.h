/* Steering lets direct changes reach the child that runs, while a change above direct is tried or
 * waits.
 *
 * What was committed along with that change may only suit the new code, and is withheld with it.
 * Scale is not, since it says what is to run at all. */
#pragma once

#include "rollout/observe/child.h"

/* For a change that has no trial, or none yet. */
child_fn steering_follow;

/* Notes which direct changes come with a trial that begins, for a child that holds `content`. */
void steering_begin(struct round *r, const struct child *child, const json_t *content);

/* Whether the rollout has a spec that has not been steered for; and the way to say that it has. */
bool steering_is_due(const struct round *r);
void steering_finish(struct round *r);

/* Whether a held child is yet to get what it was steered to, and a new spec may take that back. */
bool steering_is_stale(const struct round *r, const struct child *child);

/* `content` with the direct changes that are due, or NULL if there are none. */
json_t *steering_apply(struct round *r, const struct child *child, const json_t *content);

/* A change that an earlier Trimtab left under way keeps all that it has withheld, since taking over
 * must restart nothing. */
bool steering_is_inherited(const struct round *r);

/* A hash of what is above direct in the change of this child, which no direct change moves. */
const char *steering_identity(struct round *r, const struct child *child);
