/* This file finds what is wrong with a RolloutPolicy. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

enum {
    POLICY_WAVE_LIMIT = 32,
    POLICY_WINDOW_LIMIT = 16,
    POLICY_PLACE_LIMIT = 1000, /* status lists each place that is held */
    POLICY_SPEC_BYTES = 64 << 10,
};

/* A limit with a misspelt name would be no limit, so every unknown field counts as a slip. One that
 * names no namespace may be meant for `system_namespace`. */
void policy_check(const json_t *policy, const char *system_namespace, struct problems *problems);

/* Whether a LabelSelector is free of problems. */
bool policy_selector_is_sound(const json_t *selector);

/* The number in "10%", or 0. */
int64_t policy_percent(const json_t *value);
