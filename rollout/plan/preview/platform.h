/* This file adds to a preview the steps of an ISB's or a controller's change that has no trial. */
#pragma once

#include "rollout/upgrade/route.h"

/* Changes `route` if one of its pipelines would hold the change. */
void preview_platform(struct round *r, const struct child *child, struct route *route);
