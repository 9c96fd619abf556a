/* This file compares a child's content with what is expected, and says whether a change is due. */
#pragma once

#include "rollout/observe/child.h"

/* Fills in `child->change`. */
child_fn compare_content;

/* Why a promoted child is not taken back to the content that it is held to, or NULL. */
const char *held_child_obstacle(const struct round *r, const struct child *child);
