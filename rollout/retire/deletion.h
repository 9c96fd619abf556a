/* This file deletes a rollout. Whatever the order in which rollouts are deleted, pipelines drain
 * and go first, then their clean-up, then the ISB that both need, and last the controller that
 * serves them all. */
#pragma once

#include "rollout/observe/family.h"

family_fn deletion_follow;

/* To the promoted Pipeline, a deletion is a destructive change. */
struct change deletion_as_change(const struct round *r, const struct child *child);

/* Whether an ISB or a controller has to stay for those who use it. If so, that is said. */
bool deletion_awaits_users(struct round *r, struct family *family);
