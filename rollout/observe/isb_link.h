/* This file finds the ISB that a Pipeline runs on, and the one that it should. */
#pragma once

#include "rollout/observe/child.h"

child_fn isb_link_find;

/* Says that `child->isb.obstacle` is awaited. */
void isb_link_await(struct round *r, const struct child *child);
