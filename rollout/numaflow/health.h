/* This file reads what a Numaflow object's status says about its health. */
#pragma once

#include "core/json.h"

enum health_state {
    HEALTH_GOOD,
    HEALTH_PROGRESSING,
    HEALTH_FAILED,
    HEALTH_PAUSED, /* or pausing */
    HEALTH_DELETING,
    HEALTH_PENDING,
    HEALTH_UNKNOWN,
};

struct health {
    enum health_state state;
    char detail[400]; /* in the object's own words, where it has any */
};

struct health pipeline_health(const json_t *pipeline);
struct health mono_vertex_health(const json_t *mono_vertex);

/* `stateful_set` is NULL if the ISB has none yet. `has_run` if this generation has been healthy. */
struct health isb_health(const json_t *isb, const json_t *stateful_set, bool has_run);

/* Of the Deployment of Numaflow's controller, which may be NULL; and of the NumaflowController that
 * reports on it. */
struct health deployment_health(const json_t *deployment);
struct health controller_health(const json_t *controller);

/* Whether Numaflow would build a Pipeline on this ISB, which may be NULL. If not, `why` says. */
bool isb_accepts_pipelines(const json_t *isb, struct health *why);

/* Whether Numaflow has built the object's current generation, or has refused it as invalid. */
bool numaflow_has_deployed(const json_t *object);
bool numaflow_has_refused(const json_t *object);

/* Whether it has refused the last generation that it saw, which need not be the present one. */
bool numaflow_last_refused(const json_t *object);

/* Whether it is Failed because one of Numaflow's own writes was, which it tries again. */
bool numaflow_will_retry(const json_t *object);

/* Whether every pod of the StatefulSet runs its current template and is ready. */
bool stateful_set_has_rolled(const json_t *stateful_set);
