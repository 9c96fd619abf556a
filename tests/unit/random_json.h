/* Seeded JSON for property tests. Keys and values come from small sets, so that they collide. Every
 * result is a new value. */
#pragma once

#include "core/json.h"

/* Has keys from "a" to "d", lists of named items, and null only as an item of a list. */
json_t *random_object(uint64_t *seed);

/* A copy with a few members or items changed, added, removed or moved; now and then, with none. */
json_t *random_edit(uint64_t *seed, const json_t *object);

/* A copy with the same meaning: keys in another order, null members added, 1 written as 1.0. */
json_t *random_respelling(uint64_t *seed, const json_t *value);
