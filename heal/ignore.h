/* This file handles the parts of a spec that are left to other writers. `patterns` is an array of
 * parsed paths.
 *
 * Only the top level of `spec` is changed in place. What lies below is replaced, so it may be
 * shared. */
#pragma once

#include "core/json.h"

/* Marks the key at that position of a pattern as a choice: an object that says something by being
 * there at all, as `generator: {}` does. What lies inside it may be ignored, but not that. */
void ignore_mark_choice(json_t *pattern, size_t position);

/* For comparing: removes what the patterns match, and objects on the way that are then empty and
 * no choice, so that `scale: {max: 3}` without `scale.max` equals no `scale` at all. */
void ignore_strip(json_t *spec, const json_t *patterns);

/* For writing: makes `spec` agree with `live` wherever a pattern matches, absence included. A list
 * item or a choice that `live` lacks keeps its own values, having no others to take, and one that
 * `spec` lacks stays away. */
void ignore_overlay(json_t *spec, const json_t *live, const json_t *patterns);
