/* This file compares and patches an object of which only a part is declared. The rest is the API
 * server's or another controller's. A list is declared whole, but its items may be filled in.
 *
 * Every result is a new value, which may share parts with the arguments. */
#pragma once

#include "core/json.h"

/* What `live` has where `declared` has something. It equals `declared` if nothing has drifted. */
json_t *subset_of(const json_t *live, const json_t *declared);

/* The keys of `declared` without its values, to remember what was declared. */
json_t *subset_shape(const json_t *declared);

/* A merge patch that removes from `live` what was declared with `shape` and is not any more. */
json_t *subset_dropped(const json_t *live, const json_t *shape, const json_t *declared);
