/* These are the first stages of a round, which look at the rollout alone. */
#pragma once

#include "rollout/api/kind.h"

/* Halts the round until the rollout has it. */
family_fn opening_add_finalizer;

/* What rollout_check() finds, as {"found", "slips", "doubts"}. */
const json_t *opening_problems(struct round *r);

/* Fails the rollout unless its declaration is valid. */
family_fn opening_check;

/* Takes that failure back, as no flaw in the spec stands in the way of a deletion. */
family_fn opening_forgive;
