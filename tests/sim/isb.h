/* InterStepBufferServices and their StatefulSets. The simulator also stands in for the StatefulSet
 * controller. */
#pragma once

#include "tests/sim/status.h"

bool sim_isb_is_healthy(const json_t *isb);

/* The StatefulSet that a valid ISB calls for, as a new object. */
json_t *sim_stateful_set_new(const json_t *isb, msec_t now);

/* The number of replicas that an ISB asks for. */
int64_t sim_isb_replicas(const json_t *isb);
