/* This file has the part of a plan that is about RolloutPolicies: which change, and in which waves
 * they would let the rollouts go. */
#pragma once

#include "core/json.h"

/* Notes in the array `policies` that one is added, changed or removed. Either side may be NULL. */
void policies_note_change(json_t *policies, const json_t *before, const json_t *after);

/* Adds to it each policy that the report's `entries` wait for, with its waves. */
void policies_note_waves(json_t *policies, const json_t *entries);

/* For people, as a new array of {"title", "remark", "waves"}. The last is an object of arrays of
 * names, by heading. */
json_t *policies_digest(const json_t *report);
