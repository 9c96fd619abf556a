/* Whether a change is tried beside the running child. docs/progressive.md has the states. */
#pragma once

#include "rollout/round/round.h"

/* Whether the strategy and the change ask for a trial. */
bool trial_is_asked_for(const struct planner *p);

/* Why this rollout cannot have one, as a clause; or NULL. */
const char *trial_obstacle(struct planner *p);

/* The assessment's timing: the rollout's own, unless it has none or a malformed one. */
struct schedule trial_schedule(const struct planner *p);

/* Whether the user has paused the rollout, or has scaled its sources to zero. */
bool trial_user_is_idle(const struct planner *p);

/* Why the trial that stands is to be promoted without an assessment, or NULL. */
const char *trial_reason_to_skip(struct planner *p);

/* Whether it is not what the rollout now asks for. This may halt the round. */
bool trial_is_outdated(struct planner *p);

/* Ends it and halts the round: the children change places once status has that. */
void trial_end(struct planner *p, bool replaced, const char *why);

/* Pins for the promoted child's sources, if the user wants them stopped and that has to wait along
 * with a change or a pause. Otherwise NULL. */
const json_t *pins_of_waiting_stop(struct planner *p);
