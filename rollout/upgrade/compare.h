/* This file compares a child's content with what is expected, and says whether a change is due. */
#pragma once

#include "rollout/observe/child.h"

/* Fills in `child->change`. */
child_fn compare_content;
