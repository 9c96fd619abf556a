/* These types pass between a round of planning and its host: what goes in, and the requests that
 * come out. */
#pragma once

#include "rollout/cluster/cluster.h"
#include "rollout/cluster/interests.h"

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

void steps_free(struct step **steps);
