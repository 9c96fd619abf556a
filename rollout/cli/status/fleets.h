/* This file has RolloutPolicies as `trimtab status` shows them. */
#pragma once

#include "rollout/cli/scope.h"
#include "rollout/cluster/cluster.h"

/* A new array with an entry for each cached policy that `scope` has, or for all if that is
 * everything. */
json_t *fleets_new(const struct cluster *cluster, const struct scope *scope);

/* Whether a policy that `scope` has selects this rollout. */
bool fleets_select(const struct cluster *cluster, const struct scope *scope,
                   const struct rollout_kind *kind, const char *namespace, const char *name);

/* Appends the progress of each, in a few lines. */
void fleets_put(struct buf *out, const json_t *fleets);

/* Likewise, each with the first few of its `rollouts` that have failed, are changing or are next.
 */
void fleets_put_with_members(struct buf *out, const struct cluster *cluster, const json_t *fleets,
                             const json_t *rollouts);
