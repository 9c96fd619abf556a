/* This file finds what the change of a platform would cost the reduce vertices on it, whatever a
 * drain achieves, and whose consent that takes. Its texts and arrays belong to the round. */
#pragma once

#include "rollout/observe/platform.h"

struct stakes {
    bool has_windows;     /* some are at stake, or went when their Pipeline paused */
    const char *reduce;   /* whose are still open, or NULL */
    bool is_spared;       /* it keeps them, and runs on at the risk of what comes late */
    const char *loss;     /* the same as a clause, which names its Pipeline */
    const char *blocker;  /* unless that is agreed to: its rollout, or itself if it has none */
    const char *unpaused; /* that Pipeline, if it has none and a pause would save it */
};

/* Of all its users, and of one Pipeline without a rollout, whose `name` the result borrows. */
struct stakes stakes_of(struct round *r, const struct child *child,
                        const struct platform_users *users);
struct stakes stakes_of_unmanaged(struct round *r, const struct child *child, const char *name);

/* The names of the managed Pipelines that have to be safe. A replacement leaves those beside the
 * promoted ones their ISB for as long as they need it. */
const json_t *stakes_concern(struct round *r, const struct child *child,
                             const struct platform_users *users);

/* Whether a Pipeline is left running, for the sake of windows that a pause would drop. That takes
 * consent too: it is only the smaller loss. The second says so, as a clause. */
bool stakes_spare(const struct round *r, const struct child *child, const json_t *pipeline);
const char *stakes_describe_spared(struct round *r, const json_t *pipeline);
