/* This file has the state of rollouts as `trimtab status` sees it: a JSON value, which -o json
 * prints as it is and the other views are drawn from. docs/cli.md describes it. */
#pragma once

#include "rollout/cli/scope.h"
#include "rollout/cluster/cluster.h"

/* A new array with an entry for each cached rollout that `scope` has, or that one of its
 * policies selects, ordered by namespace, kind and name. `memo` starts as an empty object, and
 * spares later calls the rollouts that have not changed. Entries are shared with it: change none.
 */
json_t *overview_new(const struct cluster *cluster, const struct scope *scope, json_t *memo);

const struct rollout_kind *overview_kind(const json_t *entry);

/* What `--wait` makes of an entry's "state". */
enum outlook {
    OUTLOOK_DONE,
    OUTLOOK_PENDING,
    OUTLOOK_LOST,
};
enum outlook overview_outlook(const json_t *entry);

/* Appends a tree: controllers, ISBs with their pipelines, and MonoVertices. `fleets` are the
 * policies that have been shown. `is_whole` if no rollout has been left out. */
void overview_put_tree(struct buf *out, const json_t *entries, const json_t *fleets, bool is_whole,
                       msec_t now);

/* Appends all about one entry. `spec` is what its child runs, or would. */
void overview_put_detail(struct buf *out, const json_t *entry, const json_t *spec, msec_t now);
