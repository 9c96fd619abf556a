/* This file has the views of `trimtab status` that give each rollout and policy one row. */
#pragma once

#include "core/json.h"

struct table {
    const json_t *rollouts, *policies; /* borrowed entries */
    bool has_namespaces;               /* as a column */
};

/* Appends every row whole, for -o wide. */
void table_put_wide(struct buf *out, const struct table *table);

/* Appends at most `lines` lines of the terminal's width: the problems, then what is in progress,
 * then the rest, and last how many had no room. */
void table_put_fitted(struct buf *out, const struct table *table, size_t lines);
