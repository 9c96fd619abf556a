/* The RolloutPolicies of a story, and those who edit them. Each selects every rollout. */
#pragma once

#include "tests/model/users.h"

#define TIER_LABEL "tier"

/* The first outranks the second, and each has one wave, for the tier of its own name. */
#define POLICY_NAMES JSON_PATH("alpha", "beta")

/* Creates, edits or deletes one. */
void policies_act(struct world *world);

/* Gives every pipeline and MonoVertex the same new image. */
void policies_commit_to_all(struct world *world);

/* The first takes away what only time ends. The second leaves only the limits on places. */
void policies_drop_windows(struct world *world);
void policies_relax(struct world *world);
void policies_delete(struct world *world);
