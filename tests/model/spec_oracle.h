/* Judges what Trimtab writes into a child's spec, and whose objects it writes to. */
#pragma once

#include "tests/model/api.h"

void spec_oracle_judge(struct world *world, const struct api_change *change);
