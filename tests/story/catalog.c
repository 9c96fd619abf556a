#include "tests/story/catalog.h"

#include "core/text.h"
#include "rollout/api/kind.h"
#include "rollout/numaflow/api.h"
#include "rollout/trial/analysis.h"
#include "tests/model/platform.h"

const struct k8s_resource *const catalog[] = {
    &PIPELINE_ROLLOUT->resource,
    &ISB_ROLLOUT->resource,
    &MONO_VERTEX_ROLLOUT->resource,
    &CONTROLLER_ROLLOUT->resource,
    &INSTALLATION->resource,
    &POLICY->resource,
    &numaflow_pipelines,
    &numaflow_isbs,
    &numaflow_mono_vertices,
    &numaflow_vertices,
    &k8s_controller_revisions,
    &k8s_deployments,
    &k8s_disruption_budgets,
    &k8s_jobs,
    &k8s_services,
    &k8s_stateful_sets,
    &argo_analysis_runs,
    &argo_analysis_templates,
    &model_accounts,
    &model_autoscalers,
    NULL,
};

const struct k8s_resource *catalog_find(const char *name)
{
    for (const struct k8s_resource *const *it = catalog; *it; it++)
        if (str_in(name, (*it)->kind, (*it)->plural))
            return *it;
    return NULL;
}

bool catalog_is_rollout(const struct k8s_resource *resource)
{
    return str_ends(resource->kind, "Rollout");
}

const char *catalog_spec_path(const struct k8s_resource *resource)
{
    static const char *const paths[KIND_COUNT] = {
        [KIND_PIPELINE] = "spec.pipeline.spec",
        [KIND_ISB] = "spec.interStepBufferService.spec",
        [KIND_MONO_VERTEX] = "spec.monoVertex.spec",
        [KIND_CONTROLLER] = "spec.controller",
    };
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (resource == &rollout_kinds[i].resource)
            return paths[i];
    return "spec";
}
