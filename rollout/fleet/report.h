/* This file is the whole of a round over a RolloutPolicy: it makes its grants, and reports. */
#pragma once

#include "rollout/round/round.h"

void fleet_plan(struct round *r);
