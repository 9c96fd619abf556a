/* This file asks the cluster for names to complete. Somebody is waiting at a keyboard, so it gives
 * up soon, and what cannot be had is left out in silence. */
#pragma once

#include "rollout/api/kind.h"

/* A new array. */
json_t *lookup_namespaces(void);

/* A new object with the names of the objects of these kinds, each with an array of the plain words
 * of the kinds that have it. `kinds` ends with NULL. */
json_t *lookup_names(const struct rollout_kind *const *kinds);
