/* This file keeps a set of objects of any kind as declared: creates, updates, heals and prunes
 * them.
 *
 * Only what is declared is compared. An object is ours if it refers to the owner, or carries its
 * name in our label and refers to nobody; no other is ever written. */
#pragma once

#include "rollout/sync/survey.h"

/* While any object is unknown or another's, nothing is removed. */
void objects_keep(struct round *r, struct object_set *set);
