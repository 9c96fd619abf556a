/* This file says what the operator would do with a rollout, and leaves the forecaster's cluster as
 * the next rollout would find it. */
#pragma once

#include "rollout/cli/plan/forecaster.h"

/* For a made-up cluster: takes in a rollout as deployed and healthy. Platforms must come before
 * their pipelines. */
int forecaster_deploy(struct forecaster *forecaster, const struct rollout_kind *kind,
                      const json_t *rollout, struct error *err);

/* What applying `rollout` would do, as a new value: the planner's preview, with the rollout as it
 * is now "stored" and as it would be once "applied". Pipelines that are forecast after their
 * platform meet its change. */
json_t *forecast(struct forecaster *forecaster, const struct rollout_kind *kind,
                 const json_t *rollout, struct error *err);

/* Likewise for deleting one that exists. Platforms that are forecast after their pipelines find
 * those gone. */
json_t *forecast_deletion(struct forecaster *forecaster, const struct rollout_kind *kind,
                          const char *namespace, const char *name, struct error *err);
