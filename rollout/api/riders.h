/* Riders are objects that a rollout declares to go along with each of its children. */
#pragma once

#include "rollout/api/kind.h"

/* Records what is wrong with `spec.riders`, where the validator stands, for a child so named. */
void riders_check(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                  struct problems *problems);

/* NULL if the riders of a child with this name and spec are within the limits, which is found
 * without making them. Otherwise what they come to and the limit, in words that the caller frees.
 */
char *riders_excess(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                    const json_t *spec);

/* A new array of the manifests for such a child. The riders must be valid, and have no excess. */
json_t *riders_render(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                      const json_t *spec, bool only_progressive);

/* A new object that has `true` under the API version and the kind of each declared rider. */
json_t *riders_kinds(const json_t *rollout);
void riders_add_kind(json_t *kinds, const json_t *manifest);
