/* This file has Numaflow's kinds, and the names and labels that its controller uses. */
#pragma once

#include "k8s/resource.h"

#define NUMAFLOW(name) "numaflow.numaproj.io/" name

#define NUMAFLOW_INSTANCE NUMAFLOW("instance")
#define NUMAFLOW_ISB_NAME NUMAFLOW("isbsvc-name")
#define NUMAFLOW_MONO_VERTEX_NAME NUMAFLOW("mono-vertex-name")
#define NUMAFLOW_PAUSE_STAMP NUMAFLOW("pause-timestamp")
#define NUMAFLOW_PIPELINE_NAME NUMAFLOW("pipeline-name")
#define NUMAFLOW_VERTEX_NAME NUMAFLOW("vertex-name")

#define NUMAFLOW_JOBS "app.kubernetes.io/part-of=numaflow,app.kubernetes.io/component=job"
#define NUMAFLOW_ISB_SETS "app.kubernetes.io/part-of=numaflow,app.kubernetes.io/component=isbsvc"

/* The ISB of a Pipeline that names none. */
#define NUMAFLOW_DEFAULT_ISB "default"

extern const struct k8s_resource numaflow_pipelines, numaflow_isbs, numaflow_mono_vertices,
    numaflow_vertices;

/* `status.phase`, or "". */
const char *numaflow_phase(const json_t *object);

/* The name of an ISB's StatefulSet, which the caller frees. */
char *numaflow_stateful_set_name(const char *isb);
