/* Puts the changes that matter into the trace, a line each. */
#pragma once

#include "tests/model/api.h"

void narrate(struct world *world, const struct api_change *change);
