/* The host runs Trimtab's real caches, queue and passes on the stage, over a network that is never
 * slow and never fails. The model test has the other kind of network. */
#pragma once

#include "tests/model/api.h"

/* It starts with what the stage's API server has, as after a restart. */
struct host *host_new(void);

/* Accepts NULL. */
void host_free(struct host *host);

/* The caches learn of the change at the next host_work(). */
void host_observe(struct host *host, const struct api_change *change);

/* Runs passes until none is due. */
void host_work(struct host *host);

/* What `trimtab plan` would find for a rollout as it is stored: a new value, or NULL. */
json_t *host_preview(const struct k8s_resource *resource, const char *name);

/* As SIGSTOP and SIGCONT do; and as a connection does that dies unnoticed. */
void host_freeze(struct host *host, bool frozen);
void host_deafen(struct host *host, bool deaf);
