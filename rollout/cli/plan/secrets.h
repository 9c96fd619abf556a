/* This file hides what may be secret in a spec, which a plan must not show unless it is asked to:
 * environments, the values of named pairs such as an analysis's arguments, copies of manifests
 * inside strings, and addresses with credentials. */
#pragma once

#include "core/json.h"

#define SECRET_MASK "(hidden)"

/* A copy of `value`, which stands at `path` in a spec, with the mask in place of each secret. NULL
 * for NULL. */
json_t *secrets_masked(const json_t *path, const json_t *value);

bool secrets_within(const json_t *value);
