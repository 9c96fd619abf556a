/* This file says whether a rollout can be carried out. It needs no cluster. */
#pragma once

#include "rollout/api/kind.h"

/* Records every problem, with its path from the rollout's root. Of a rollout that is too large,
 * that is the only one. */
void rollout_check(const struct rollout_kind *kind, const json_t *rollout,
                   struct problems *problems);

/* A new array of the patterns in `heal.ignore`, parsed, and of what the kind always leaves to
 * others. Bad ones are left out, and so are those past the limit. */
json_t *rollout_ignored_paths(const struct rollout_kind *kind, const json_t *rollout);

/* Records what is wrong with a controller's {"version", "instanceID"}, where the validator stands.
 */
void validate_controller(const json_t *request, size_t name_length, struct problems *problems);
