/* The invariants of progressive rollouts, checked like those of oracle.h. */
#pragma once

#include "tests/model/api.h"

/* `notes` is an object in which it keeps what it knows, by rollout. */
void trial_oracle_judge(struct world *world, json_t *notes, const struct api_change *change);
