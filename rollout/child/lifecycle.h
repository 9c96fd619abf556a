/* This file pauses and resumes a child. A MonoVertex does either at once; a Pipeline has traps. */
#pragma once

#include "rollout/observe/child.h"

/* Finds whether the user wants the promoted child paused. */
child_fn lifecycle_find_user_pause;

/* Part of settings_keep(): brings the `desiredPhase` of `draft` in line, and notes in `applied` on
 * whose behalf it is paused. Returns the hand edit that this undoes, or NULL. */
const char *lifecycle_follow(struct round *r, struct child *child, json_t *draft, json_t *applied);

/* Whether Numaflow has finished with the child's last resume or edit, so that it will see a new
 * pause as one and drain afresh. Past a deadline, it is taken to have. */
bool lifecycle_has_resumed(struct round *r, const struct child *child);

/* Whether Numaflow would see a resume as one. Likewise. */
bool lifecycle_pause_is_acknowledged(struct round *r, const struct child *child);

/* Has the child pause for as long as another rollout's upgrade asks for that. */
void lifecycle_answer_request(struct child *child);

/* Whether its next write would start a source too soon for a reduce. If so, the round waits. */
bool lifecycle_sources_must_rest(struct round *r, const struct child *child);

/* Whether the child's spec must not be written now, because of a pause or a stop. */
bool lifecycle_forbids_edits(struct round *r, struct child *child);

/* Clears a `drainedOnPause` that is wrong. Numaflow does so only at a resume, and others read it.
 */
child_fn lifecycle_clear_false_flag;
