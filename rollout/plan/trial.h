/* Whether a change is tried beside the running child. docs/progressive.md has the states. */
#pragma once

#include "rollout/plan/planner.h"

/* Whether the strategy and the change ask for a trial. */
bool trial_is_asked_for(const struct planner *p);

/* Why this rollout cannot have one, as a clause; or NULL. */
const char *trial_obstacle(struct planner *p);

/* The assessment's timing: the rollout's own, unless it has none or a malformed one. */
struct schedule trial_schedule(const struct planner *p);

/* Whether the user has paused the rollout, or has scaled its sources to zero. */
bool trial_user_is_idle(const struct planner *p);
