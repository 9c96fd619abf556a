/* This file finds a `struct k8s_config`: in kubeconfig files, or inside a pod. */
#pragma once

#include "k8s/config.h"

/* Loads `file` if it is not NULL, else the files in $KUBECONFIG, else the pod's service account,
 * else ~/.kube/config. `context` overrides the current context, or is NULL. On success the caller
 * releases `ret` with k8s_config_free(). */
int k8s_config_load(const char *file, const char *context, struct k8s_config *ret,
                    struct error *err);

/* A new array of the names of the contexts in those files. */
json_t *k8s_config_contexts(const char *file, struct error *err);
