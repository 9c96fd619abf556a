/* A pass over a rollout plans, sends, takes in the replies, and plans again until nothing is left.
 *
 * It does no I/O. Its host, be that the operator, the command line or a test in memory, sends each
 * request that it is given and hands back the reply. */
#pragma once

#include "rollout/plan/plan.h"

/* Everything passed is borrowed. */
typedef void pass_event_fn(void *context, const json_t *rollout, bool warning, const char *reason,
                           const char *message);

struct pass_result {
    msec_t wake_at;      /* when to look again though nothing changes, or 0 */
    const char *problem; /* if not NULL, try again with back-off. It quotes nothing from a spec. */
    bool outrun;         /* the problem is only that others kept writing */
    const json_t *preview; /* as in plan.h */

    /* For metrics. */
    const char *activity; /* "create", "update" or "delete" */
    bool healing;         /* a heal is still under way */
    msec_t drain_time;    /* of a drain that it has seen to its end, or 0 */
};

struct pass;

/* `key` is one that the cluster has woken. Borrows `cluster`. */
struct pass *pass_new(struct cluster *cluster, const char *key, pass_event_fn *event,
                      void *context);

/* A pass that only reads and dry-runs, and ends with a preview. */
struct pass *pass_new_preview(struct cluster *cluster, const char *key);

/* Accepts NULL. A pass may be dropped at any point. */
void pass_free(struct pass *pass);

const struct rollout_key *pass_key(const struct pass *pass);

/* The request to send now, valid until it is answered; NULL when the pass is over. */
const struct k8s_request *pass_next(struct pass *pass, msec_t now);

/* `problem` describes a status other than success. */
void pass_reply(struct pass *pass, int status, struct span body, const char *problem);

/* Once it is over. The result borrows from the pass. */
struct pass_result pass_result(const struct pass *pass);
