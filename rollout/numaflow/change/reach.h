/* This file finds the vertices that a change of a Pipeline reaches, so that no other is drained. */
#pragma once

#include "rollout/numaflow/change/change.h"

/* A new array of the names of those that something of class `least` or above concerns. NULL if that
 * is all of them, or cannot be told. `before` is the spec that runs. */
json_t *change_reach(const struct assessment *assessment, const json_t *before,
                     enum change_class least);
