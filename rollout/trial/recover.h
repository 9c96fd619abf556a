/* This file rebuilds the record of a trial whose status has been lost, from its two children. */
#pragma once

#include "rollout/observe/child.h"

/* A trial that has failed stays so. Any other is assessed afresh, with the pods that it has. */
void trial_recover(struct round *r, const struct child *promoted, const json_t *object);
