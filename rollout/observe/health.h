/* This file finds a child's health: what Numaflow reports, and whether its pods are ready. */
#pragma once

#include "rollout/observe/family.h"

/* For a kind whose row has `health`, and for an ISB. */
child_fn health_by_status, health_of_isb;

/* For a promoted child that does not exist. */
family_fn health_of_none;

/* Numaflow takes pods that are Pending for healthy, so only their number tells. These append to
 * `faults`, which is kept short, what is not ready, and return false while that is not known.
 * `poll` is as for follow_vertices(). */
bool pods_of_pipeline(struct round *r, const json_t *object, msec_t poll, json_t *faults);
bool pods_of_mono_vertex(struct round *r, const json_t *object, msec_t poll, json_t *faults);
