/* This file makes one of the differences that diff_json() has found. */
#pragma once

#include "core/json.h"

/* Gives `value` a copy of the difference's "after" at its "path", or removes what is there. Objects
 * on the way are made; if a list's item on the way is missing, nothing is. */
void diff_apply(json_t *value, const json_t *difference);
