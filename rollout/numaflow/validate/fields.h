/* This file finds what would be misread in a document, or would keep its pods from running. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

/* Records the slips and the doubts in `document`, which is of `type` in schema.h and may have any
 * shape. Call it last: a place that has a problem already gets no second. */
void fields_check(const json_t *document, const char *type, struct problems *problems);

/* Records what in `value`, where the validator stands, is not of that type. */
bool fields_check_types(const json_t *value, const char *type, struct problems *problems);
