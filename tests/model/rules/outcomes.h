/* What must be true once all has come to rest. */
#pragma once

#include "tests/model/world.h"

/* Whatever is not as Git has it says why. */
void check_all_is_stated(struct world *world);

/* Every rollout is as declared, on one child. */
void check_all_has_converged(struct world *world);

void check_nothing_is_left(struct world *world);

/* Each policy has counted right and has leaked no place, and whoever waits for one has a cause. */
void check_fleets_at_rest(struct world *world);
