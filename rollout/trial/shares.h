/* This file shares the pods of the promoted child with a trial, and knows what it goes back to. */
#pragma once

#include "rollout/observe/family.h"

/* The kinds' rows: see struct trial_kind. */
const json_t *shares_count_vertices(struct round *r, const struct child *promoted);
const json_t *shares_count_replicas(struct round *r, const struct child *promoted);

/* The promoted child's content before any trial touched it. */
struct held_record shares_content_to_hold(struct round *r, const struct child *promoted);

/* Whether the trial before this one has left shares for it to go on with. */
bool shares_are_stored(const struct round *r, const struct child *promoted);

/* Records the shares of a trial that begins. `pods` has the promoted child's for each workload, and
 * is NULL if the stored shares are to be kept. */
void shares_divide(struct round *r, const struct child *promoted, const json_t *held_spec,
                   const json_t *pods);

/* Works both children's out anew, after the user has changed the bounds. */
void shares_divide_again(struct round *r, const struct child *promoted);

/* Records the trial's own pods, by the shares that status has. */
void shares_allot_to_trial(struct round *r, const struct child *promoted);

/* The pins of the promoted child and of the trial, or NULL. */
const json_t *shares_promoted_pins(struct round *r, const struct family *family);
const json_t *shares_trial_pins(struct round *r, const struct child *trial);
