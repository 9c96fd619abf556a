/* Checks that no child of a rollout reads its JetStream source from the start again. */
#pragma once

#include "tests/model/api.h"

/* `notes` is an object in which it keeps each rollout's consumer. */
void source_oracle_judge(struct world *world, json_t *notes, const struct api_change *change);
