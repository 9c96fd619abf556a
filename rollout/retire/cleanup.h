/* Numaflow deletes the buffers of a deleted Pipeline by a Job. This file waits for those. */
#pragma once

#include "rollout/round/round.h"

/* Whether the Jobs of the rollout's Pipelines, or of all in an ISB's namespace, have finished or
 * are overdue. If not, says that they are awaited. */
bool cleanup_is_over(struct round *r);
