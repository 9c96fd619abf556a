/* A hazard is what makes a change worse than the rules for its paths would say.
 *
 * A hazard that is destructive or worse follows from how Numaflow works, and no configuration can
 * switch it off. A risky one is part of the built-in list, which `dataLoss` replaces, unless it is
 * a restart that only a pause makes safe. */
#pragma once

#include "rollout/numaflow/change/change.h"

hazards_fn pipeline_hazards, mono_vertex_hazards, isb_hazards;

/* For a Pipeline whose sources will not run again, so that where they would read is no matter. */
hazards_fn stopped_pipeline_hazards;

/* For an ISB on which a Pipeline has a reduce. */
hazards_fn isb_hazards_under_reduce;

/* The rest is what the files that find them share. */

/* A workload on both sides: a vertex, or a MonoVertex's spec, whose name is NULL. */
struct workload_pair {
    const char *name;
    const json_t *before, *after;
};

/* A new path to what `keys` lead to in a workload. */
#define workload_path(name, ...) workload_path_of(name, JSON_PATH(__VA_ARGS__))
json_t *workload_path_of(const char *name, const char *const *keys);

/* Where a workload reads from and writes to: hazards_endpoints.c. */
void source_hazards(const struct transition *change, const struct workload_pair *workload);
void sink_hazards(const struct transition *change, const struct workload_pair *workload);
void renamed_source_hazards(const struct transition *change);

/* The open windows of a Pipeline's reduce vertices: hazards_windows.c. */
void window_hazards(const struct transition *change);
