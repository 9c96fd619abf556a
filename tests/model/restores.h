/* These scenes lose the status of rollouts, or restore all from a backup. Either way the same
 * children must be promoted, on trial and retired afterwards. */
#pragma once

#include "tests/model/world.h"

/* At any step, once Trimtab has made the writes that go with its last status. */
void restores_lose_status(struct world *world);

/* At rest, in a random order. */
void restores_restore_all(struct world *world);
