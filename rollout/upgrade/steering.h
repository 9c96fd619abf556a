/* Lets direct changes reach the child that runs, while a change above direct is tried or waits.
 *
 * What was committed along with that change may only suit the new code, and stays with it. Scale
 * does not, since it says what is to run at all. `status.steering` has a hash of the "change",
 * those of the differences that are "withheld" for it, that of the spec that has been "steered"
 * for, and that of the child's "content" after that.
 */
#pragma once

#include "rollout/round/round.h"

/* Notes which direct changes come with the trial that begins, for a child that holds `content`. */
void steering_begin(struct planner *p, const json_t *content);

/* Brings the content that a trial holds the promoted child to up to date. */
void steering_follow_trial(struct planner *p);
