/* Keeps the oracle's own account of who has agreed to lose messages. `notes` is an object that it
 * keeps it in, by rollout. */
#pragma once

#include "tests/model/api.h"

void consents_observe(struct world *world, json_t *notes, const struct api_change *change);

/* Whether the rollout `giver` has agreed to what the rollout `changer` now does. An annotation is
 * used up by this: it is no consent to anything that is committed later. */
bool consents_use(struct world *world, json_t *notes, const char *giver, const json_t *changer);
