/* This file has a rollout take its turn under the policies that select it: it joins their line,
 * starts its change when they let it, and says how that has ended. */
#pragma once

#include "rollout/cluster/fleet/roster.h"
#include "rollout/observe/family.h"

/* NULL if no policy selects the rollout. */
const struct fleet_member *turn_member(struct round *r);

/* Whether policies have a say in when the promoted child's change starts. */
bool turn_is_needed(struct round *r, const struct child *promoted);

/* Keeps a change from being due until its turn has come. */
family_fn turn_await;

/* For a rollout whose status is being rebuilt. */
void turn_recover(struct round *r);

/* At the end of a round, once the child's health is final. */
void turn_follow(struct round *r, const struct family *family);
