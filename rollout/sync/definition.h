/* A definition has the objects that make up a Numaflow controller of some version, from a
 * definitions ConfigMap. */
#pragma once

#include "rollout/round/round.h"

/* The allowed manifests for a checked request. Otherwise NULL, and the rollout has failed or the
 * round is halted. */
const json_t *definition_manifests(struct round *r, const json_t *request);

/* The name of the controller's own Deployment among them. */
const char *definition_deployment_name(struct round *r, const json_t *request);
