#include "rollout/api/kind.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/rules.h"
#include "rollout/numaflow/validate.h"
#include "rollout/sync/definition.h"

const struct rollout_kind rollout_kinds[PLANNED_KIND_COUNT] = {
    {
        .id = KIND_PIPELINE,
        .resource = {NUMAPLANE("v1alpha1"), "PipelineRollout", "pipelinerollouts"},
        .child = &numaflow_pipelines,
        .noun = "Pipeline",
        .definition = "pipeline",
        .variable = "pipeline",
        .rules_key = "pipeline",
        .reason_stem = "Pipeline",
        .finalizer = NUMAFLOW("pipeline-controller"),
        .paused_condition = CONDITION_PAUSED,
        .trial = {"upgradingPipelineStatus", "promotedPipelineStatus"},
        .pauses = true,
        .uses_isb = true,
        .holds_messages = true,
        .health = pipeline_health,
        .validate = validate_pipeline,
        .hazards = pipeline_hazards,
        .risky_rules = rules_risky_for_pipelines,
    },
    {
        .id = KIND_ISB,
        .resource = {NUMAPLANE("v1alpha1"), "ISBServiceRollout", "isbservicerollouts"},
        .child = &numaflow_isbs,
        .noun = "ISB",
        .definition = "interStepBufferService",
        .variable = "isbsvc",
        .rules_key = "interstepbufferservice",
        .reason_stem = "ISBSvc",
        .finalizer = NUMAFLOW("isbsvc-controller"),
        .trial = {"upgradingISBServiceStatus", "promotedISBServiceStatus"},
        .holds_messages = true,
        .is_platform = true,
        .validate = validate_isb,
        .hazards = isb_hazards,
        .risky_rules = rules_risky_for_isbs,
    },
    {
        .id = KIND_MONO_VERTEX,
        .resource = {NUMAPLANE("v1alpha1"), "MonoVertexRollout", "monovertexrollouts"},
        .child = &numaflow_mono_vertices,
        .noun = "MonoVertex",
        .definition = "monoVertex",
        .variable = "monovertex",
        .rules_key = "monovertex",
        .reason_stem = "MonoVertex",
        .autoscaled = "replicas",
        .paused_condition = "MonoVertexPausingOrPaused",
        .trial = {"upgradingMonoVertexStatus", "promotedMonoVertexStatus"},
        .pauses = true,
        .health = mono_vertex_health,
        .validate = validate_mono_vertex,
        .hazards = mono_vertex_hazards,
        .risky_rules = rules_risky_for_mono_vertices,
    },
    {
        .id = KIND_CONTROLLER,
        .resource = {NUMAPLANE("v1alpha1"), "NumaflowControllerRollout",
                     "numaflowcontrollerrollouts"},
        .child = &INSTALLATION->resource,
        .noun = "NumaflowController",
        .definition = "controller",
        .bare = true,
        .rules_key = "numaflowcontroller",
        .is_platform = true,
        .health = controller_health,
        .validate = definition_check_request,
        .risky_rules = rules_risky_for_controllers,
    },
    {
        .id = KIND_INSTALLATION,
        .resource = {NUMAPLANE("v1alpha1"), "NumaflowController", "numaflowcontrollers"},
        .child = &k8s_deployments,
        .noun = "Deployment",
        .bare = true,
        .validate = definition_check_request,
    },
};

const json_t *rollout_spec(const struct rollout_kind *kind, const json_t *rollout)
{
    const json_t *definition = json_at(rollout, "spec", kind->definition);
    return kind->bare ? definition : json_at(definition, "spec");
}

const json_t *rollout_metadata(const struct rollout_kind *kind, const json_t *rollout)
{
    return kind->bare ? NULL : json_at(rollout, "spec", kind->definition, "metadata");
}

bool rollout_is_suspended(const json_t *rollout, msec_t now)
{
    const char *value = str_or(k8s_annotation(rollout, ANNOTATION_SUSPEND), "false");
    msec_t until = timestamp_parse(value);
    return until ? now < until : !streq(value, "false");
}
