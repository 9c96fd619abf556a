/* The API server drops a misspelt field of a rollout's own before Trimtab sees it. This file finds
 * it again, in the record that ArgoCD and `kubectl apply` keep of what they sent. */
#pragma once

#include "core/scan.h"
#include "rollout/numaflow/validate/problems.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

/* A member that a cached rollout has in place of that record, if there is anything to find. */
#define ROLLOUT_DECLARED "declared"

/* Appends that member to the JSON text of a rollout, if it is to have it. */
void declared_keep(struct buf *rollout);

/* Records the slips and the doubts in it, with their paths from the root. */
void declared_check(const json_t *rollout, struct problems *problems);
