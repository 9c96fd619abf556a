/* This file has RolloutPolicies as `trimtab status` shows them. */
#pragma once

#include "rollout/cli/session.h"

/* A new array with an entry for each cached policy, or for the one that `target` names. It is empty
 * if that names a rollout. */
json_t *fleets_new(const struct cluster *cluster, const struct target *target);

/* Whether a policy of this name selects the rollout that has this key. */
bool fleets_select(const struct cluster *cluster, const char *policy, const char *key);

/* Appends the progress of each, in a few lines. */
void fleets_put(struct buf *out, const json_t *fleets);

/* Appends the first few of the `rollouts` that have failed, are changing or are next. */
void fleets_put_members(struct buf *out, const json_t *rollouts);
