/* The objects that make up a Numaflow controller of some version, from a definitions ConfigMap. */
#pragma once

#include "rollout/round/round.h"

/* Records what is wrong with {"version", "instanceID"}, where the validator stands. */
void definition_check_request(const json_t *request, size_t name_length, struct problems *problems);

/* The allowed manifests for a checked request. Otherwise NULL, and the rollout has failed or the
 * round is halted. */
const json_t *definition_manifests(struct planner *p, const json_t *request);

/* The name of the controller's own Deployment among them. */
const char *definition_deployment_name(struct planner *p, const json_t *request);
