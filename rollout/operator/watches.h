/* This file has the watches that feed a cluster's caches: one for each store and watched namespace.
 * It also tells the cluster when they are down, or the process has stood still.
 */
#pragma once

#include "core/flags.h"
#include "k8s/client.h"
#include "rollout/cluster/cluster.h"

struct watches;

/* Borrows its arguments. No `namespaces` stands for all. `synced` is called once, when every cache
 * has had a complete list. */
struct watches *watches_start(struct k8s_client *client, struct cluster *cluster,
                              const struct string_list *namespaces, msec_t silence,
                              void (*synced)(void *context), void *context);

/* Accepts NULL. */
void watches_free(struct watches *watches);

/* Starts or stops the watches for an interest. They never hold readiness up. */
void watches_follow(struct watches *watches, struct interest *interest, bool wanted);

/* Appends a line for each list that is still awaited. */
void watches_describe_missing(const struct watches *watches, struct buf *out);
