/* The rest of the cluster: Trimtab's ConfigMaps, API discovery, and the Deployment of Numaflow's
 * controller, whose version "broken" takes the simulator down. */
#pragma once

#include "tests/model/api.h"

#define SYSTEM_NAMESPACE "system"
#define CONTROLLER_NAME "numaflow-controller"

/* The kinds of the model's riders. */
extern const struct k8s_resource model_accounts, model_autoscalers;

void platform_install(struct world *world);
void platform_observe(struct world *world, const struct api_change *change);

/* Appends the reply to K8S_DISCOVER. */
void platform_discover(const char *api_version, struct buf *reply);

/* Writes the global ConfigMap, perhaps so that it cannot be read. */
void platform_configure(struct world *world, bool with_typo);
bool platform_has_typo(const struct world *world);
