/* An extent is how much a JSON value holds, which is what limits on work are stated in. */
#pragma once

#include "core/json.h"

struct extent {
    size_t values; /* an object or a list counts as two, for its memory */
    size_t bytes;  /* about those of its compact text */
};

/* Nothing for NULL. */
struct extent extent_of(const json_t *value);

/* Adds `part` to `total`, that many times. */
void extent_add(struct extent *total, struct extent part, size_t times);

/* NULL if `extent` is within `limit`. Otherwise the excess in words, which the caller frees:
 * "30000 values, and the limit is 20000". */
char *extent_excess(struct extent extent, struct extent limit);
