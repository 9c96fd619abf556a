/* This file makes differences that diff_json() has found. */
#pragma once

#include "core/json.h"

/* For each of an array of differences, gives `value` a copy of its "after" at its "path", or
 * removes what is there. Objects on the way are made; if a list's item on the way is missing,
 * nothing is. */
void diff_apply(json_t *value, const json_t *differences);
