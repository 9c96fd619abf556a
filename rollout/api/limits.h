/* These limits bound the work and the memory that one rollout can ask for. docs/limits.md states
 * them, and tests/bench/shapes.py has the costliest rollouts within them. */
#pragma once

#include "core/extent.h"
#include "rollout/api/kind.h"

enum {
    VERTEX_LIMIT = 500,
    EDGE_LIMIT = 1000,
    IGNORED_PATH_LIMIT = 200,
    IGNORED_BYTE_LIMIT = 1024, /* of one path, as are the next two */
    IGNORED_STEP_LIMIT = 16,
    /* An item can be picked by name, by position and by `*`, so each triples the ways to a value.
     */
    IGNORED_LIST_LIMIT = 4,
    /* Each has an entry in status, and one for each vertex can make many of few. */
    RIDER_LIMIT = 250,
    /* In bytes, of a second spec that status holds. etcd takes 1.5 MiB for the whole rollout. */
    HELD_LIMIT = 400000,
    HISTORY_LIMIT = 100,
};

/* Of a rollout's `spec`; and again of its child's spec and riders together. */
extern const struct extent spec_limit;

/* Of all of a child's riders together, and of an analysis's templates or its arguments. */
extern const struct extent riders_limit, analysis_limit;

/* Records what is too large in a rollout, with its path from the root, for a child so named. That
 * takes linear time, which nothing else promises for a rollout that fails it. Returns whether it is
 * within the limits. */
bool limits_check_rollout(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                          struct problems *problems);

/* Likewise for the spec of a live child, where the validator stands. It may be half as large again,
 * for what the server and Trimtab add. */
bool limits_check_child(const json_t *spec, struct problems *problems);
