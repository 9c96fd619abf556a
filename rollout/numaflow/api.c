#include "rollout/numaflow/api.h"

#include "core/text.h"

#include <string.h>

const struct k8s_resource numaflow_pipelines = {NUMAFLOW("v1alpha1"), "Pipeline", "pipelines"};
const struct k8s_resource numaflow_vertices = {NUMAFLOW("v1alpha1"), "Vertex", "vertices"};
const struct k8s_resource numaflow_mono_vertices = {NUMAFLOW("v1alpha1"), "MonoVertex",
                                                    "monovertices"};
const struct k8s_resource numaflow_isbs = {NUMAFLOW("v1alpha1"), "InterStepBufferService",
                                           "interstepbufferservices"};

const char *numaflow_phase(const json_t *object)
{
    return str_or(json_str_at(object, "status", "phase"), "");
}

char *numaflow_stateful_set_name(const char *isb)
{
    return xasprintf("isbsvc-%s-js", isb);
}
