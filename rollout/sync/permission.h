/* This file says whether the cluster has a manifest's kind, and whether Trimtab may make one. */
#pragma once

#include "rollout/api/manifest.h"
#include "rollout/round/round.h"

/* "Kind name". */
const char *manifest_title(struct round *r, const json_t *manifest);

/* The resource of a checked manifest. NULL if the round is halted, or the cluster has no such. */
const struct k8s_resource *manifest_resource(struct round *r, const json_t *manifest);

/* Whether the cluster has the kinds of all of them, inside namespaces, and the list under this key
 * of the global config permits them. If not, the rollout fails or the round is halted. `field`
 * says where they were declared. */
bool manifests_are_allowed(struct round *r, const json_t *manifests, const char *config_key,
                           const char *field);
