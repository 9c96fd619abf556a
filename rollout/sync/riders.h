/* This file keeps a child's riders. A trial has riders of its own, apart from autoscalers, which
 * would fight its temporary scale. The promoted child's are set aside for the same reason. */
#pragma once

#include "rollout/observe/child.h"

/* Makes the rollout invalid unless their kinds are permitted. */
child_fn riders_check_kinds;

/* Follows compare_content(), and calls for a trial if a progressive rider has changed. */
child_fn riders_compare;

child_fn riders_keep;
