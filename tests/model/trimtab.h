/* Hosts the real caches, queue, passes and planner in the model, behind an unreliable network. */
#pragma once

#include "rollout/cluster/cluster.h"
#include "tests/model/api.h"

/* No view is staler, and no request later, than this. */
#define LAG_LIMIT (4 * SECOND)

/* A pass may act on a stale view, and its write may land late. */
#define REACTION_TIME (2 * LAG_LIMIT + SECOND)

/* Each is the chance, in percent, that it befalls a request or a watch event. */
struct mishaps {
    uint32_t server_error; /* nothing is written */
    uint32_t lost_reply;   /* the write has landed */
    uint32_t late_write;   /* the sender gives up, and then the write lands */
    uint32_t conflict;     /* somebody else writes first */
    uint32_t kill;         /* just after a write has landed */
    uint32_t stale_view;
};

struct trimtab_counts {
    int64_t requests, writes, events;
};

struct trimtab *trimtab_new(struct world *world);
void trimtab_free(struct world *world);
void trimtab_observe(struct world *world, const struct api_change *change);

void trimtab_set_mishaps(struct world *world, struct mishaps mishaps);

/* Forgets everything, and starts again after `downtime`. What it had sent may still land. */
void trimtab_kill(struct world *world, msec_t downtime);

/* When the write that is landing was sent: now, unless it is a late one. */
msec_t trimtab_write_sent_at(const struct world *world);

/* Whether it is running, and has nothing to do now or later. */
bool trimtab_is_at_rest(const struct world *world);
struct trimtab_counts trimtab_counts(const struct world *world);

/* Whether it runs and has nothing to do just now, though it may have timers. */
bool trimtab_is_idle(const struct world *world);

/* As SIGSTOP and SIGCONT do. */
void trimtab_freeze(struct world *world, msec_t duration);

/* Whether it reaches no daemon. */
bool trimtab_is_blind(const struct world *world);

/* For another host of the planner: a list into its cache, and a request with no mishap. */
void trimtab_fill(struct world *world, struct cluster *cluster, enum store store);
int trimtab_serve(struct world *world, const struct k8s_request *request, struct buf *reply);
