/* This file says when an ISB may go, which is last: after its pipelines, and after their clean-up.
 */
#pragma once

#include "rollout/observe/family.h"

/* For those that have been replaced. */
family_fn retire_isbs;

/* The ISB's row, for the deletion of its rollout: see struct platform_kind. */
bool isb_is_in_use(struct round *r, struct family *family);
