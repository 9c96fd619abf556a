/* This file decides which spec a rollout goes by: it lets a new one in or keeps it waiting, and
 * takes one back that has failed or is aborted. */
#pragma once

#include "rollout/observe/family.h"

/* Follows the comparison of the children, and comes before anything is done about it. */
family_fn admission_follow;

/* The part of that which a preview can know: what an abort or a retry does. */
family_fn admission_foresee;
