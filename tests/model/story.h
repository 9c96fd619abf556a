/* One seed's run: a time of troubles, then calm, and what must be true by then. */
#pragma once

#include "tests/model/world.h"

/* Leaves a failure in the world, if there is one. */
void story_play(struct world *world);
