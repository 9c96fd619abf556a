/* This file has the kinds that an API server has said it serves. No I/O: the reply to K8S_DISCOVER
 * is fed in. */
#pragma once

#include "core/scan.h"
#include "k8s/resource.h"

struct k8s_discovery;

/* `*discovery` starts as NULL. Nothing is forgotten, so a resource lives until this is called. */
void k8s_discovery_free(struct k8s_discovery *discovery);
void k8s_discovery_learn(struct k8s_discovery **discovery, const char *api_version,
                         struct span resource_list);

/* NULL if it has not been learned. */
const struct k8s_resource *k8s_discovery_find(const struct k8s_discovery *discovery,
                                              const char *api_version, const char *kind);

/* Whether `text` is "version" or "group/version", and so is safe in a path. */
bool k8s_is_api_version(const char *text);
