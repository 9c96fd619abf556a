/* This file works out how a stored value was written, before a server filled it in. */
#pragma once

#include "core/json.h"

/* `written` was stored as `stored`. Returns a new reference to what would be stored as `other`:
 * wherever that agrees with `stored` it is as written, so without defaults and with its templates,
 * and elsewhere it is as it is. Any of them, and the result, may be NULL for an absent value. */
json_t *defaults_lift(const json_t *written, const json_t *stored, const json_t *other);
