/* This file makes a hash of JSON that depends on its meaning alone.
 *
 * Hashes are stored on clusters, so this form never changes; another would need another prefix.
 * It is XXH3-128 of compact JSON with: keys sorted by their bytes; null members left out; whole
 * numbers that fit 64 bits as integers, and others as printf's %.17g; and only `"` and `\` escaped
 * in strings. */
#pragma once

#include "core/json.h"

/* "v1-" and 32 hexadecimal digits. Returned by value. */
struct hash {
    char text[36];
};

/* NULL counts as JSON null. */
struct hash hash_json(const json_t *value);

/* The hash of a child's spec, leaving out its `lifecycle`. */
struct hash hash_spec(const json_t *spec);

/* What that hashes, as a new value. */
json_t *hash_spec_input(const json_t *spec);

/* Appends the text that hash_json() hashes. */
void hash_canonical_form(const json_t *value, struct buf *out);
