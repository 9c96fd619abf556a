/* This file says how many pods a spec allows its workloads: a Pipeline's vertices, or a MonoVertex
 * as a whole.
 *
 * A workload's bounds are the members of its `scale` that limit that number. */
#pragma once

#include "core/json.h"

/* The name of a MonoVertex's only workload. */
#define SOLE_WORKLOAD ""

/* A new object of the spec's workloads by name. They are the spec's own, not copies. */
json_t *scale_workloads(const json_t *spec);

/* Likewise, having given `spec` workloads of its own, whose top level can be changed. */
json_t *scale_workloads_to_edit(json_t *spec);

/* Whether autoscaling is off. */
bool scale_is_manual(const json_t *workload);
bool scale_has_manual_vertex(const json_t *spec);

/* New values. The first is JSON null for a workload with no `scale`. */
json_t *scale_bounds(const json_t *workload);
json_t *scale_bounds_of_exactly(int64_t pods);

void scale_set_bounds(json_t *workload, const json_t *bounds);

/* Appends patterns for heal/ignore.h that match all bounds, in either kind of spec. */
void scale_add_patterns(json_t *patterns);

/* Whether Numaflow would refuse bounds on it: an ordered vertex has a pod for each partition. */
bool scale_is_fixed(const json_t *spec, const json_t *workload);

/* Whether a Pipeline has such a vertex. */
bool scale_has_fixed_vertex(const json_t *spec);

/* INT64_MAX if its bounds set no limit. */
int64_t scale_most_pods(const json_t *workload);
bool scale_is_zero(const json_t *workload);

/* How many of a spec's vertices may have no pod. */
int64_t scale_count_stopped(const json_t *spec);

/* Whether no source may have a pod. */
bool scale_stops_sources(const json_t *spec);

/* Whether it is not paused and has a source that may run. */
bool scale_lets_ingest(const json_t *spec);

/* Whether a JetStream source is scaled to zero in one Pipeline's spec and not in the next, which
 * may be NULL. */
bool scale_starts_stream(const json_t *before, const json_t *after);

/* The name of a vertex that is scaled to zero with a buffer before it, or NULL. */
const char *scale_stopped_vertex(const json_t *spec);
