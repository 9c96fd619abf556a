/* A substitute is an earlier spec that a rollout runs in place of the one that it declares, because
 * that awaits approval, has been rolled back or has been aborted.
 *
 * Status holds a copy of it, and plan/plan.c reads the rollout as if it declared that. So the way
 * back is a change like any other, with its class, its route and its consent, and healing, pausing
 * and moving need no code of their own. */
#pragma once

#include "rollout/observe/family.h"
#include "rollout/record/revision.h"

/* Starts one, and halts the round. `record` has its reason, its cause and its class. */
void substitute_begin(struct round *r, struct substitute_record record,
                      const struct revision *spec);

/* Whether status can hold that spec. */
bool substitute_can_be(const struct revision *spec);

/* Reports the one that stands, or ends it. Follows upgrade_follow_retry(). */
child_fn substitute_follow;
