/* Parts of a spec that are left to other writers. `patterns` is an array of parsed paths. */
#pragma once

#include "core/json.h"

/* For comparing: removes what the patterns match, and objects on the way that are then empty, so
 * that `scale: {max: 3}` without `scale.max` equals no `scale` at all. */
void ignore_strip(json_t *spec, const json_t *patterns);

/* For writing: makes `spec` agree with `live` wherever a pattern matches, absence included. A list
 * item that `live` lacks keeps its own values, having no others to take. */
void ignore_overlay(json_t *spec, const json_t *live, const json_t *patterns);
