/* A setting that allows messages to be lost changes no child, and is as grave as a change that
 * loses them. This file finds those that an object gains. */
#pragma once

#include "rollout/api/config.h"

/* Each appends {"kind", "namespace", "name", "consent"} to `all` for what `after` has and `before`
 * lacks. Either ConfigMap may be NULL, and so may the rollout `before`. `config` is the new one. */
void consents_of_rollout(json_t *all, const struct config *config, const json_t *before,
                         const json_t *after);
void consents_of_config_map(json_t *all, const struct config *config, const json_t *before,
                            const json_t *after);
