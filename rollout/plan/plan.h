/* The planner: a view of the cluster and the time go in, the next requests come out.
 *
 * A plan holds one of four things, the first that applies:
 *   1. questions, when a fact is missing: a dry run or a fresh read;
 *   2. a status that records what the coming writes depend on;
 *   3. writes;
 *   4. a status that reports.
 * An empty plan means that there is nothing to do. pass.h plans again and again until then. */
#pragma once

#include "rollout/cluster/cluster.h"

/* A request of the current pass that has been answered, or has failed. */
struct answer {
    char *key;
    int status;
    char *problem;                      /* NULL if it succeeded */
    json_t *object;                     /* the reply, if the step asked to keep it */
    json_t *note;                       /* the step's */
    const struct k8s_resource *written; /* NULL unless it is a write */
    struct answer *next;
};

/* Whether the server has turned the request down, so that repeating it soon will not help. */
bool answer_is_refusal(const struct answer *answer);

/* Everything that it points to lives as long as its plan. */
struct step {
    struct k8s_request request;
    const char *key;    /* equal for equal requests: none is sent twice in a pass */
    const json_t *note; /* for the planner to find again, with the reply; or NULL */
    json_t *events;     /* [{"warning", "reason", "message"}], to be recorded if it succeeds */
    bool heals;
    msec_t drain_time; /* of the drain whose end this status records, or 0 */
    bool takes_stale;  /* a conflict, or the object's absence, is as good as success */
    struct step *prev, *next;
};

struct plan_input {
    const struct cluster *cluster;
    const struct rollout_key *key;
    const struct answer *answers; /* newest first */
    int heals;                    /* that status does not yet account for */
    msec_t now;
    int conflicts; /* that this pass has met */
    bool preview;  /* ask questions, and then describe instead of writing */
};

struct plan {
    struct step *steps;
    const json_t *rollout;        /* NULL if it is gone */
    msec_t wake_at;               /* when to look again though nothing changes, or 0 */
    const char *problem;          /* why the plan is empty though there is more to do, or NULL */
    struct selection *selections; /* what the rollout wants watched */
    bool halted;                  /* before it knew all of those */

    /* {"steps", "deletedBuffers", "pausedPipelines", "unmanagedPipelines"}, and for a change its
     * "class", "cause", "differences", whether it "heals", and the spec "before"; or the child to
     * be "created"; or the "failure" that it would meet. */
    const json_t *preview;
    json_t *arena;
};

/* The plan borrows nothing from `input` but its key. Release it with plan_free(). */
struct plan plan_build(const struct plan_input *input);
void plan_free(struct plan *plan);
