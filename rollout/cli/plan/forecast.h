/* This file runs the operator's planner on rollouts that have not been applied, in a cluster that
 * is either read from a real one or made up from older files. Nothing is ever written to a real
 * one. */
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

/* For a made-up cluster: takes in a rollout as deployed and healthy. Platforms must come before
 * their pipelines. */
int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err);

/* Likewise for a plain object of this kind's children, which it changes. Those come first. */
void forecaster_run_plain(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *object);

/* A new array of the names of a namespace's rollouts, but for those that are being deleted; and one
 * of them, as a new value. */
json_t *forecaster_names(struct forecaster *forecaster, const struct rollout_kind *kind,
                         const char *namespace, struct error *err);
json_t *forecaster_get(const struct forecaster *forecaster, const struct rollout_kind *kind,
                       const char *namespace, const char *name);

/* What applying `rollout` would do, as a new value: the planner's preview, with the rollout as it
 * is now "stored" and as it would be once "applied". Pipelines that are forecast after their
 * platform meet its change. */
json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err);

/* Likewise for deleting one that exists. Platforms that are forecast after their pipelines find
 * those gone. */
json_t *forecast_deletion(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const char *namespace, const char *name, struct error *err);
