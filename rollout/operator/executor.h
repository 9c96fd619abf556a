/* This file takes woken rollouts off a queue and runs their passes against the API server. */
#pragma once

#include "k8s/events.h"
#include "k8s/lease.h"
#include "rollout/cluster/cluster.h"
#include "rollout/operator/telemetry.h"

struct executor;

/* Borrows all its arguments. It queues what it is told of, but runs nothing until it is started. */
struct executor *executor_new(struct k8s_client *client, struct k8s_recorder *recorder,
                              struct cluster *cluster, struct telemetry *telemetry);

/* Drops the passes that are under way. Accepts NULL. */
void executor_free(struct executor *executor);

void executor_wake(struct executor *executor, const char *key, enum queue_priority priority);

/* Unless `lease` is NULL, it is borrowed, and requests are sent only while it is held. */
void executor_start(struct executor *executor, const struct k8s_lease *lease);

/* Sends no further request. Those in flight are left to finish, or are broken off. Their rollouts
 * stay queued for another start. */
void executor_stop(struct executor *executor);
void executor_abort(struct executor *executor);

/* Whether no request is in flight. */
bool executor_is_idle(const struct executor *executor);

size_t executor_backlog(const struct executor *executor, const struct rollout_kind *kind);
