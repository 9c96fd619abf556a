/* This file merges kubeconfig documents, and reads one context out of them. No I/O. */
#pragma once

#include "core/scan.h"
#include "k8s/config.h"

/* Adds the file with this `text` to `merged`, which starts as an empty object. What an earlier file
 * has set stays. Relative paths in it are taken from `directory`. */
int kubeconfig_merge(json_t *merged, struct span text, const char *directory, struct error *err);

/* Fills the zeroed `config` from `context`, or from the current context if that is NULL. The caller
 * frees `config`, also after a failure. */
int kubeconfig_select(const json_t *merged, const char *context, struct k8s_config *config,
                      struct error *err);

/* Has `config` act as the `as`, `as-uid`, `as-groups` and `as-user-extra` of a user's entry say, in
 * place of anybody that it acted as before. Without `as` it stays as it is. */
int kubeconfig_impersonate(const json_t *user, struct k8s_config *config, struct error *err);
