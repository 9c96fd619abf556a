/* How the promoted child shares its pods with a trial, and what it goes back to. */
#pragma once

#include "rollout/round/round.h"

/* A new {"hash", "spec"} of the promoted child's content before any trial touched it. */
json_t *trial_content_to_hold(struct planner *p);

/* Records the shares of a trial that begins. `pods` is as for trial_begin(). */
void trial_share_pods(struct planner *p, const json_t *held, const json_t *pods);

/* Works both children's out anew, after the user has changed the bounds. */
void trial_share_again(struct planner *p);

/* Records the trial's own pods, by the shares that status has. */
void trial_allot_pods(struct planner *p);

/* The pins of the promoted child and of the trial, or NULL. */
const json_t *trial_promoted_pins(struct planner *p);
const json_t *trial_own_pins(struct planner *p);
