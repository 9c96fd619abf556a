/* An HTTP source's address must not change with the name of the child.
 *
 * A Pipeline's clients use a Service that is named after the rollout, and finds the pods of any
 * child by a label. That label restarts a source, so one that runs without it gets it only when a
 * trial needs it. A MonoVertex has its name in the path of its URL too, and so keeps that name. */
#pragma once

#include "rollout/observe/child.h"

/* The Service for a workload of the rollout's children. */
const char *address_service(struct round *r, const char *workload);

/* Whether the pods of this workload carry its label; and a way to give a vertex, or a patch for it,
 * that label. */
bool address_is_labelled(struct round *r, const json_t *workload);
void address_label(struct round *r, const json_t *vertex, json_t *patch);

/* A copy of a Pipeline's spec in which every source that has a Service is labelled, or NULL if they
 * all are. */
const json_t *address_label_all(struct round *r, const json_t *spec);

/* The name that the rollout's next child has to keep, or NULL if any will do. */
const char *address_kept_name(const struct round *r);

/* Why no second child could share the address of this one, as a clause; or NULL. */
const char *address_trial_obstacle(struct round *r, const struct child *child);
