/* This file finds the keys that a YAML mapping has twice, of which only the last counts. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

/* Records each as a slip. `lines` is from core/yaml.h, for the value where the validator stands. */
void repeats_check(const json_t *lines, struct problems *problems);
