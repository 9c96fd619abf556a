/* This file has the metrics that say how each RolloutPolicy stands. */
#pragma once

#include "rollout/cluster/cluster.h"

void fleet_gauges_write(const struct cluster *cluster, struct buf *out);
