/* This file keeps everything of a child but its content in line, with at most one patch: its
 * settings, its `desiredPhase`, its owner and its bookkeeping. */
#pragma once

#include "rollout/observe/child.h"

child_fn settings_keep;

/* Only its owner, for a child that is otherwise left to the user. */
child_fn settings_claim;

/* Whether the rollout has a new value for what is otherwise the autoscaler's. */
bool settings_replicas_are_due(struct round *r, const struct child *child);
