/* Numaflow's names, and what its objects have in common. */
#pragma once

#include "k8s/object.h"

#define NUMAFLOW "numaflow.numaproj.io/"
#define KEY_HASH NUMAFLOW "hash"
#define KEY_INSTANCE NUMAFLOW "instance"
#define KEY_ISB_NAME NUMAFLOW "isbsvc-name"
#define KEY_ISB_TYPE NUMAFLOW "isbsvc-type"
#define KEY_PAUSE_STAMP NUMAFLOW "pause-timestamp"
#define KEY_PIPELINE_NAME NUMAFLOW "pipeline-name"
#define KEY_RESUME_STRATEGY NUMAFLOW "resume-strategy"
#define KEY_VERTEX_NAME NUMAFLOW "vertex-name"
#define PIPELINE_FINALIZER NUMAFLOW "pipeline-controller"
#define ISB_FINALIZER NUMAFLOW "isbsvc-controller"

/* The simulator's own annotations. */
#define KEY_RATE "sim.trimtab.test/rate"
#define KEY_ISB "sim.trimtab.test/isb"
#define KEY_WRITTEN_AT "sim.trimtab.test/written-at"

extern const struct k8s_resource sim_pipelines, sim_isbs, sim_mono_vertices, sim_vertices;

/* Sixteen hex digits that do not depend on the order of keys. */
struct short_text sim_hash(const json_t *value);

/* A new object in the namespace of `parent`, with Numaflow's labels but no owner. */
json_t *sim_child_new(const struct k8s_resource *resource, const json_t *parent, const char *name,
                      const char *manager, const char *component);

/* Notes when a Job or a StatefulSet was written, since the server counts whole seconds only. */
void sim_set_written_at(json_t *object, msec_t now);
msec_t sim_written_at(const json_t *object);

/* For a Pipeline or a Vertex. */
const char *sim_isb_name(const json_t *object);
bool sim_wants_pause(const json_t *object);
