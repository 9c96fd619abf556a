/* What the files that find hazards share. Internal to the assessment of a change.
 *
 * A hazard that is destructive or worse follows from how Numaflow works, and no configuration can
 * switch it off. A risky one is part of the built-in list, which `dataLoss` replaces, unless it is
 * a restart that only a pause makes safe. */
#pragma once

#include "rollout/numaflow/change.h"

struct transition {
    const json_t *before, *after;                 /* as from spec_meaning() */
    const json_t *written_before, *written_after; /* the specs themselves */
    const struct change_rules *rules;
    struct assessment *assessment;
};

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
