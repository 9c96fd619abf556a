/* This file says whose turn it is among a fleet's waves, as far as that does not depend on the
 * time.
 */
#pragma once

#include "rollout/cluster/fleet/roster.h"

/* As it is now. A fleet's `prospect` is brought up to date with this after each change. */
struct prospect waves_prospect(const struct fleet *fleet);

/* The earlier wave that has work left for which the seat's cohort is to wait, or NO_WAVE. An ISB
 * does not wait for a pipeline that waits for an ISB. */
size_t waves_ahead_of(const struct seat *seat);

/* Two policies may order the same rollouts in opposite ways, so that each one's first wave waits
 * for the other's. The one that outranks the other then prevails. This says whether the seat's is
 * the one that gives way. */
bool waves_must_give_way(struct roster *roster, const struct seat *seat);
