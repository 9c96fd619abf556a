/* This file adds to a preview the steps of a Pipeline's change that has no trial. */
#pragma once

#include "rollout/upgrade/route.h"

/* Changes `route` where what is known already will not let it be taken, and `child` to what it
 * would be by the time of the change. */
void preview_pipeline(struct round *r, struct child *child, struct route *route);
