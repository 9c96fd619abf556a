/* A setting that allows messages to be lost changes no child, and is as grave as a change that
 * loses them. This file finds those that an object gains. */
#pragma once

#include "core/json.h"

/* Appends {"kind", "namespace", "name", "consent"} to `all` for each that `after` has and `before`
 * lacks. They are a rollout or one of Trimtab's ConfigMaps; `before` may be NULL. */
void consents_add_new(json_t *all, const char *kind, const json_t *before, const json_t *after);
