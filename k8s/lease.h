/* This file does leader election on a Lease, compatible with client-go's.
 *
 * A Lease runs out when this process has seen it unchanged for its duration; the times in it are
 * never trusted. The leader gives up a third of that duration earlier. Nothing fences its writes,
 * so it must check k8s_lease_is_held() before each. */
#pragma once

#include "k8s/client.h"

/* Borrows everything that it points to, for the life of the lease. */
struct k8s_lease_options {
    const char *namespace, *name;
    msec_t duration;                            /* in whole seconds */
    void (*changed)(void *context, bool leads); /* must not free the lease */
    void *context;
};

struct k8s_lease;

/* Stands for election from now on, also after having lost the lead. */
struct k8s_lease *k8s_lease_start(struct k8s_client *client, struct k8s_lease_options options);

/* Accepts NULL. */
void k8s_lease_free(struct k8s_lease *lease);

/* By the clock, so it is right even if the process has just been woken from a long sleep. */
bool k8s_lease_is_held(const struct k8s_lease *lease);

/* Withdraws from the election and hands the Lease back, once all work has stopped. Call it until
 * it returns true, or until waiting is no longer worth it. */
bool k8s_lease_release(struct k8s_lease *lease);
