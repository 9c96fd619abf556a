/* This file keeps the cluster in which a plan is made: a copy of a real one, or one that is made up
 * from older files. Nothing is ever written to a real one. */
#pragma once

#include "k8s/resource.h"
#include "rollout/cluster/cluster.h"

/* The way to a real cluster. The two are as session_list() and session_send(). */
struct forecast_source {
    int (*list)(void *context, struct cluster *cluster, enum store store, const char *namespace,
                struct error *err);
    int (*send)(void *context, const struct k8s_request *request, struct buf *body,
                struct error *err);
    void *context;
};

struct forecaster {
    struct cluster *cluster;
    const struct forecast_source *source; /* NULL if the cluster is made up */
    json_t *loaded;                       /* the namespaces that have been read */
    int64_t version;
    msec_t now;
    bool show_env;
    bool has_global_config; /* among the files */

    /* The user may not read or do these, and has been told. */
    bool lacks_config, lacks_policies, lacks_dry_runs, lacks_riders;
};

#define AUTO_FORECASTER CLEANUP(forecaster_free)

/* Borrows `source`. */
struct forecaster forecaster_new(const struct forecast_source *source, const char *system_namespace,
                                 msec_t now);
void forecaster_free(struct forecaster *forecaster);

/* Takes in a valid ConfigMap of Trimtab's, in place of the cluster's. Returns that one as a new
 * value, or NULL if there is none. Here and below, every object must have a namespace. */
json_t *forecaster_configure(struct forecaster *forecaster, const json_t *config_map);

/* Likewise for a valid RolloutPolicy. */
json_t *forecaster_govern(struct forecaster *forecaster, const json_t *policy);

/* For a made-up cluster: has the policies count a rollout that is not forecast. */
void forecaster_count_in(struct forecaster *forecaster, const struct rollout_kind *kind,
                         struct span rollout);

/* For a made-up cluster: takes in a plain object of this kind's children as running, and changes
 * it. Those come before any rollout. */
void forecaster_run_plain(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *object);

/* A new array of the names of a namespace's rollouts, but for those that are being deleted; and one
 * of them, as a new value. */
json_t *forecaster_names(struct forecaster *forecaster, const struct rollout_kind *kind,
                         const char *namespace, struct error *err);
json_t *forecaster_get(const struct forecaster *forecaster, const struct rollout_kind *kind,
                       const char *namespace, const char *name);

/* Reads the namespace from the source, unless it has been read or the cluster is made up. */
int forecaster_load(struct forecaster *forecaster, const char *namespace, struct error *err);

/* An object as borrowed text, and as a new value or NULL. */
struct span forecaster_peek(const struct forecaster *forecaster, enum store store,
                            const char *namespace, const char *name);
json_t *forecaster_fetch(const struct forecaster *forecaster, enum store store,
                         const char *namespace, const char *name);

/* Gives a new object the UID, version and generation that a server would. */
void forecaster_identify(struct forecaster *forecaster, json_t *object);

/* These store a copy. The second first gives `child` an identity, and a status that says Running.
 */
void forecaster_place(struct forecaster *forecaster, enum store store, const json_t *object);
void forecaster_place_running(struct forecaster *forecaster, enum store store, json_t *child);

void forecaster_forget(struct forecaster *forecaster, enum store store, const char *namespace,
                       const char *name);
