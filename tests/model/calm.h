/* Scenes that are played with no faults, so that what has to follow is known exactly. */
#pragma once

#include "tests/model/api.h"
#include "tests/model/world.h"

/* Runs until nothing is left to happen. `after` is for the trace. */
void calm_settle(struct world *world, const char *after);

/* A restart at rest writes nothing. */
void calm_restart(struct world *world);

/* The others begin where all has converged. */

/* An edit of an ignored path stays, and the same edit is healed where it is not ignored. */
void calm_edit_by_hand(struct world *world);

/* A respelling is no change. */
void calm_respell(struct world *world);

/* A trial shares the pods, gets the right verdict, and leaves as many pods as there were. */
void calm_try_new_code(struct world *world);

/* Sees every write, for calm_restart(). */
void calm_observe(struct world *world, const struct api_change *change);
