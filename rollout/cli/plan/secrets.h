/* This file hides the values of environment variables, which a plan must not show unless it is
 * asked to. */
#pragma once

#include "core/json.h"

#define SECRET_MASK "(hidden)"

/* A copy of `value`, which stands at `path` in a spec, with the mask in place of each secret. NULL
 * for NULL. */
json_t *secrets_masked(const json_t *path, const json_t *value);

bool secrets_within(const json_t *value);
