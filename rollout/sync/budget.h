/* This file keeps an ISB's PodDisruptionBudget. The ISB owns it, so it goes when the ISB does. */
#pragma once

#include "rollout/observe/child.h"

child_fn budget_keep;
