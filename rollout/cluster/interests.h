/* An interest is a watch that runs only while some rollout needs it: of a trial's Vertices, of
 * AnalysisRuns, and of the kinds of riders and of controller definitions.
 *
 * A pass lists what it has no watch for, so a host need not serve any interest. */
#pragma once

#include "rollout/cluster/cluster.h"

/* Borrows everything that it points to. */
struct selection {
    const struct k8s_resource *resource; /* lives as long as the cluster */
    const char *namespace;               /* NULL for all, which every rollout then shares */
    const char *labels;
    struct selection *next;
};

/* NULL if nobody holds it. */
struct interest *interest_find(const struct cluster *cluster, const struct selection *selection);

/* Makes the rollout hold these. If the list is `complete`, it lets go of all others. */
void interests_hold(struct cluster *cluster, const char *key, const struct selection *selections,
                    bool complete);

/* One in all objects of a kind, which no rollout holds. */
struct interest *interest_open(struct cluster *cluster, const struct k8s_resource *resource,
                               struct k8s_cache_hooks hooks);
void interest_close(struct interest *interest);

/* The host says that the cache has had a complete list, and is being kept in step. */
void interest_set_synced(struct interest *interest);

/* It says that this is no longer so. Passes then list what they need, until it is again. */
void interest_set_stale(struct interest *interest);
