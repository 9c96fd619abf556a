/* The planner takes a view of the cluster and the time, and gives the next requests.
 *
 * A plan holds one of four things, the first that applies:
 *   1. questions, when a fact is missing: a dry run or a fresh read;
 *   2. a status that records what the coming writes depend on;
 *   3. writes;
 *   4. a status that reports.
 * An empty plan means that there is nothing to do. pass.h plans again and again until then. */
#pragma once

#include "rollout/round/step.h"

struct plan {
    struct step *steps;
    const json_t *rollout;        /* NULL if it is gone */
    msec_t wake_at;               /* when to look again though nothing changes, or 0 */
    const char *problem;          /* why the plan is empty though there is more to do, or NULL */
    struct selection *selections; /* what the rollout wants watched */
    bool halted;                  /* before it knew all of those */

    /* {"steps", "deletedBuffers", "pausedPipelines", "unmanagedPipelines", "dependants",
     * "warning"}, and whether the promoted child "pauses" or is "replaced". For a change, its
     * "class", "route", "cause", "differences", "backlog", whether it "heals", the spec "before",
     * and a platform's next child, which is "tried" or is its "successor". Or the child to be
     * "created" or "adopted", or the "deletedChildren", or the "failure" that it would meet. */
    const json_t *preview;
    json_t *arena;
};

/* The plan borrows nothing from `input` but its key. Release it with plan_free(). */
struct plan plan_build(const struct plan_input *input);
void plan_free(struct plan *plan);
