/* This file says where two JSON values differ. They differ somewhere exactly when their hashes do.
 */
#pragma once

#include "core/json.h"

/* Each difference has the whole of its path, so both their number and their paths are bounded. */
enum {
    DIFF_LIMIT = 2000,
    DIFF_PATH_BYTES = 512 << 10,
};

/* A new array of {"path", "before", "after"}, where `path` is as in heal/path.h and a side that is
 * absent is left out. The values are shared with the arguments.
 *
 * The items of a list are matched by name if each has its own (see diff_item_name), else by
 * position. If named items have changed places, the list itself is reported, as {"path",
 * "reordered": true}.
 *
 * Past the limits, the differences are those of whole values nearer to the root. */
json_t *diff_json(const json_t *before, const json_t *after);

/* Whether that array would be empty. Either value may be NULL. */
bool diff_is_empty(const json_t *before, const json_t *after);

/* Writes an item's `name`, or "from->to" for an edge, into `out`. Returns false if it has none. */
bool diff_item_name(const json_t *item, struct buf *out);
