/* This file runs the operator's planner on rollouts that have not been applied, in a cluster that
 * is either read from a real one or made up from older files. Nothing is ever written to a real
 * one. */
#pragma once

#include "rollout/cli/session.h"

struct forecaster {
    struct cluster *cluster;
    struct session *session; /* NULL if the cluster is made up */
    json_t *loaded;          /* the namespaces that have been read */
    int64_t version;
    bool show_env;
    bool has_global_config;                          /* among the files */
    bool lacks_config, lacks_dry_runs, lacks_riders; /* the user may not, and has been told */
};

#define AUTO_FORECASTER CLEANUP(forecaster_free)

/* Borrows `session`. */
struct forecaster forecaster_new(struct session *session, bool show_env);
void forecaster_free(struct forecaster *forecaster);

/* For a made-up cluster: takes in a ConfigMap, or a rollout as deployed and healthy. Platforms must
 * come before their pipelines. Every object must have a namespace. */
int forecaster_configure(struct forecaster *forecaster, const json_t *config_map,
                         struct error *err);
int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err);

/* Likewise for a plain object of this kind's children, which it changes. Those come first. */
void forecaster_run_plain(struct forecaster *forecaster, const struct rollout_kind *kind,
                          json_t *object);

/* What applying `rollout` would do, as a new value: the planner's preview, with the rollout as it
 * is now "stored" and as it would be once "applied". Pipelines that are forecast after their
 * platform meet its change. */
json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err);

/* A new array of the buffers that go with a rollout that forecaster_deploy() has taken in. */
json_t *forecast_deletion(const struct forecaster *forecaster, const struct rollout_kind *kind,
                          const json_t *rollout);
