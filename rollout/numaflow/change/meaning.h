/* This file makes forms of a spec in which two ways to write the same thing are equal. They are for
 * comparing, and are never stored: a duration is its nanoseconds, a quantity is digits and an
 * exponent, and what equals its default is left out. Fields that Numaflow v1.8.3 does not know stay
 * as they are.
 *
 * The first two functions take the spec of a Pipeline, a MonoVertex or an ISB, and return a new
 * value that may share parts with it. */
#pragma once

#include "core/json.h"

/* Equal for specs that Numaflow acts on alike. */
json_t *spec_meaning(const json_t *spec);

/* Equal for specs that also give the same pods. Numaflow hashes a pod as Go encodes it, which keeps
 * a quantity's notation and any default that is held by pointer, so a respelling can roll pods. */
json_t *spec_as_encoded(const json_t *spec);

/* Whether an object under this key picks something or turns it on by being there, even empty. */
bool spec_key_is_choice(const char *key);
