/* This file reads from a rollout's text how it stands under its policies. */
#pragma once

#include "rollout/cluster/fleet/roster.h"

struct member_state standing_read(struct span rollout);
