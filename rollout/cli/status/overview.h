/* This file has the state of rollouts as `trimtab status` sees it: a JSON value, which -o json
 * prints as it is and the other views are drawn from. docs/cli.md describes it. */
#pragma once

#include "rollout/cli/session.h"

/* A new array with an entry for each cached rollout that `target` matches or selects, ordered by
 * namespace, kind and name. */
json_t *overview_new(const struct cluster *cluster, const struct target *target);

/* What `--wait` makes of an entry's "state". */
enum outlook {
    OUTLOOK_DONE,
    OUTLOOK_PENDING,
    OUTLOOK_LOST,
};
enum outlook overview_outlook(const json_t *entry);

/* Appends a tree: controllers, ISBs with their pipelines, and MonoVertices. `fleets` are the
 * policies that have been shown. */
void overview_put_tree(struct buf *out, const json_t *entries, const json_t *fleets, msec_t now);

/* Appends all about one entry. `spec` is what its child runs, or would. */
void overview_put_detail(struct buf *out, const json_t *entry, const json_t *spec, msec_t now);
