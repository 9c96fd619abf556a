/* A `struct cluster` is what Trimtab knows of one: a cache for each store, and the config read from
 * them.
 *
 * Its host feeds the caches, and is told in return which rollouts need a pass. No I/O. */
#pragma once

#include "core/memo.h"
#include "core/queue.h"
#include "k8s/discovery.h"
#include "rollout/api/config.h"
#include "rollout/cluster/fleet/roster.h"
#include "rollout/cluster/sight.h"
#include "rollout/cluster/stores.h"

/* Names a rollout. As text, for the queue, it is "namespace/name/plural". */
struct rollout_key {
    const struct rollout_kind *kind;
    struct name namespace, name;
};

/* The caller frees the result. */
char *rollout_key_format(const struct rollout_kind *kind, const char *namespace, const char *name);
bool rollout_key_parse(const char *text, struct rollout_key *ret);

/* "Kind namespace/name", for the log. */
struct rollout_title {
    char text[3 * K8S_NAME_SIZE];
};
struct rollout_title rollout_key_title(const struct rollout_key *key);

/* A cache that exists only while it is needed: see interests.h. */
struct interest {
    struct cluster *cluster;
    const struct k8s_resource *resource;
    char *namespace, *labels;
    struct k8s_cache *cache; /* tagged with each object's owner, and with that owner's parent */
    bool synced;
    json_t *holders; /* a set of rollouts' keys; NULL if it lasts until it is closed */
    struct interest *next;
};

/* Does not tell the host. */
void interest_free(struct interest *interest);

/* Everything passed is borrowed. Each hook is optional. */
struct cluster_hooks {
    void (*wake)(void *context, const char *key, enum queue_priority priority);

    /* A ConfigMap has been read, or is gone (NULL). `problem` is NULL unless a part was refused. */
    void (*configured)(void *context, const json_t *config_map, const char *problem);

    /* The interest's cache is to be kept in step from now on, or no longer. */
    void (*follow)(void *context, struct interest *interest, bool wanted);
    void *context;
};

struct cluster {
    struct config config;
    struct cluster_hooks hooks;
    struct memo *memo; /* for parsing what is cached */
    struct cluster_store {
        struct cluster *cluster;
        struct k8s_cache *cache;
    } stores[STORE_COUNT];
    struct interest *interests;
    struct k8s_discovery *discovery;
    struct roster roster;
    struct interest *namespaces; /* NULL unless a policy selects by their labels */

    /* When the first pass ran. Nobody can be blamed for not having answered before that. */
    msec_t active_since;
    struct sight *sight;

    /* While a pass hands a reply to a cache: its rollout's key, which needs no waking. */
    const char *acting;
};

struct cluster *cluster_new(const char *system_namespace, struct cluster_hooks hooks);
void cluster_free(struct cluster *cluster);

struct k8s_cache *cluster_cache(const struct cluster *cluster, enum store store);

/* The cache that replies about this kind go to, or NULL. */
struct k8s_cache *cluster_cache_of(const struct cluster *cluster,
                                   const struct k8s_resource *resource);

/* Wakes every rollout of a namespace, or of all (NULL). */
void cluster_wake_all(const struct cluster *cluster, const char *namespace);

/* Wakes the rollouts that a change concerns. */
void cluster_wake(const struct cluster *cluster, enum store store, const struct k8s_change *change);

/* Wakes one rollout or policy. */
void cluster_wake_key(const struct cluster *cluster, const char *key, enum queue_priority priority);

/* Brings the roster up to date with a change, and wakes those whose turn that concerns. */
void cluster_enrol(struct cluster *cluster, enum store store, const struct k8s_change *change);
