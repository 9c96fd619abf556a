/* This file has the metrics about single rollouts. They are read from the cache at each scrape, so
 * they cost no memory and go when their rollout does. */
#pragma once

#include "rollout/cluster/cluster.h"

/* Every metric that is Numaplane's has this label, with the value "true". Its users' alerts select
 * on it. */
#define NUMAPLANE_LABEL "intuit_alert"

void gauges_write(const struct cluster *cluster, msec_t now, struct buf *out);
