/* The catalog lists the kinds of object that stories can name. */
#pragma once

#include "k8s/resource.h"

/* Rollouts come first. It ends with NULL. */
extern const struct k8s_resource *const catalog[];

/* By its kind or its plural; NULL if it is not listed. */
const struct k8s_resource *catalog_find(const char *name);

bool catalog_is_rollout(const struct k8s_resource *resource);

/* The path from the top of such an object to Numaflow's spec, such as "spec.pipeline.spec". */
const char *catalog_spec_path(const struct k8s_resource *resource);
