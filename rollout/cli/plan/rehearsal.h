/* This file runs the operator's pass as a preview, and answers its requests from the real cluster
 * or, where there is none or the user may not ask it, by assumption. */
#pragma once

#include "rollout/cli/plan/assume.h"
#include "rollout/cli/plan/forecaster.h"

/* Stores the proposal's applied rollout. Returns the planner's preview as a new value, or NULL. */
json_t *rehearse(struct forecaster *forecaster, const struct proposal *proposal, struct error *err);
