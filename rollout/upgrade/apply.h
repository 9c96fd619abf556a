/* This file makes the write that a route ends in, and supplies a child where there is none. */
#pragma once

#include "rollout/observe/family.h"

/* Plans the update of the child in place, with its Event. */
child_fn apply_in_place;

/* Likewise, or for a replacement the deletion that comes first. */
child_fn apply_change;

/* Plans the creation of a promoted child, unless something stands in the way. */
family_fn apply_creation;

/* The whole upgrade of a kind with no buffers, and so with nothing to drain. */
family_fn apply_at_once;
