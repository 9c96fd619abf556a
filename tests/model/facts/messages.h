/* Says what a Pipeline truly holds, and which of that its users have given up. */
#pragma once

#include "tests/model/facts/facts.h"

/* Whether it is halted, takes nothing in, and holds no message that is not given up where the
 * change to `new_spec` reaches. If that is NULL, it reaches everywhere. */
bool pipeline_is_drained(struct world *world, const struct child *pipeline, const json_t *spec,
                         const json_t *new_spec);

/* No drain saves open windows, and a pause drops them unless they are on a claim. */
bool pipeline_has_windows(const struct child *pipeline, const json_t *spec);
bool pipeline_has_windows_in_pods(const struct child *pipeline, const json_t *spec);

/* Of a spec that Numaflow has not deployed, nobody can tell how much runs. */
bool pipeline_seems_to_have_windows_in_pods(const struct child *pipeline, const json_t *spec);

/* Whether its fault is to report this spec as deployed, and to build nothing of it. */
bool numaflow_only_pretends(const struct world *world, const json_t *spec);

/* Gives up the buffers that this write removes, and no others. */
void messages_forfeit(const struct world *world, const struct deed *deed);

/* The ledger goes by name, so a Pipeline takes over what an earlier one of its name has left. */
void messages_inherit(struct world *world, struct child *pipeline, const struct child *namesake);

/* A buffer that has come back, or never went, counts again. */
void messages_reclaim(const struct world *world, const struct deed *deed);

int64_t messages_forfeited(struct world *world, const struct child *pipeline);
