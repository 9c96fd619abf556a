/* This file says whether Numaflow can decode a spec and will accept it. What it would
 * misread, or fail to run, is for fields.h.
 *
 * Each function takes a spec of any shape, with `problems->path` standing at it. `name_length` is
 * that of the longest name that the object will get. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

void validate_pipeline(const json_t *spec, size_t name_length, struct problems *problems);
void validate_mono_vertex(const json_t *spec, size_t name_length, struct problems *problems);
void validate_isb(const json_t *spec, size_t name_length, struct problems *problems);
