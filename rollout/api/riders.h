/* Riders are objects that a rollout declares to go along with each of its children. */
#pragma once

#include "rollout/api/kind.h"

/* Records what is wrong with `spec.riders`, where the validator stands, for a child so named. */
void riders_check(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                  struct problems *problems);

/* A new array of the manifests for a child with this name and spec. The riders must be valid. */
json_t *riders_render(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                      const json_t *spec, bool only_progressive);
