/* This file follows how the current revision fares, and says when it has failed. */
#pragma once

#include "rollout/observe/family.h"

/* Why the rollout is to go back to its last good spec now, as a clause; or NULL. */
const char *run_failure(struct round *r, const struct child *promoted);

/* Brings `status.history.current` up to date, at the end of a round. */
void run_follow(struct round *r, const struct family *family);

/* The class of the change that the rollout's spec brings, and its cause. */
const struct change *run_change(const struct family *family);
