/* This is the table of kinds. Each row ends with the order in which a round runs its stages. */
#include "rollout/api/check.h"
#include "rollout/child/adoption.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/restart.h"
#include "rollout/child/scale.h"
#include "rollout/child/settings.h"
#include "rollout/child/vertices.h"
#include "rollout/fleet/report.h"
#include "rollout/fleet/turn.h"
#include "rollout/history/admission.h"
#include "rollout/history/substitute.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/rules.h"
#include "rollout/numaflow/validate/validate.h"
#include "rollout/observe/consent.h"
#include "rollout/observe/health.h"
#include "rollout/observe/isb_link.h"
#include "rollout/observe/pause_request.h"
#include "rollout/observe/platform.h"
#include "rollout/observe/proof.h"
#include "rollout/observe/restore.h"
#include "rollout/plan/backlog.h"
#include "rollout/plan/opening.h"
#include "rollout/plan/preview/preview.h"
#include "rollout/plan/recovery.h"
#include "rollout/plan/slips.h"
#include "rollout/retire/deletion.h"
#include "rollout/retire/isb.h"
#include "rollout/retire/pipeline.h"
#include "rollout/sync/budget.h"
#include "rollout/sync/installation.h"
#include "rollout/sync/riders.h"
#include "rollout/sync/services.h"
#include "rollout/trial/shares.h"
#include "rollout/trial/trial.h"
#include "rollout/trial/verdict.h"
#include "rollout/upgrade/apply.h"
#include "rollout/upgrade/compare.h"
#include "rollout/upgrade/pipeline.h"
#include "rollout/upgrade/platform.h"
#include "rollout/upgrade/route.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

static void look(struct round *r, struct child *child)
{
    child_run(r, child, r->kind->look);
}

static void tend(struct round *r, struct child *child)
{
    child_run(r, child, r->kind->tend);
}

/* clang-format off */
#define ALL(stage) {.of_family = (stage)}
#define ON(stage) {.of_promoted = (stage)}
#define STAGES(...) ((const struct stage[]){__VA_ARGS__, {0}})
#define EACH_CHILD(...) ((child_fn *const[]){__VA_ARGS__, NULL})
/* clang-format on */

/* What several kinds have in common. No stage that asks the server may come before RECALL: if it
 * got no answer, status would say so, and would no longer show that it has been lost. */
#define RECALL ALL(family_find), ALL(recovery_follow)
#define FIND                                                                                       \
    ALL(opening_check), ON(riders_check_kinds), ALL(family_find), ON(slips_weigh), ON(adoption_find)
#define BEGIN                                                                                      \
    ALL(opening_add_finalizer), ALL(opening_check), RECALL, ON(riders_check_kinds),                \
        ON(slips_weigh), ON(adoption_find), ON(upgrade_follow_retry), ON(substitute_follow)
#define BEGIN_DELETION ALL(opening_check), ALL(opening_forgive), RECALL, ON(upgrade_follow_retry)
#define LOOK ALL(health_of_none), ON(look)
#define COMPARE ON(restart_find), ON(compare_content), ON(riders_compare)
#define DECIDE                                                                                     \
    ALL(trial_tend), COMPARE, ALL(admission_follow), ALL(turn_await), ALL(trial_follow_change)
#define PREVIEW                                                                                    \
    ON(upgrade_follow_retry), ALL(admission_foresee), ON(preview_start), COMPARE,                  \
        ALL(preview_describe)
#define PLATFORM_DELETION                                                                          \
    STAGES(BEGIN_DELETION, LOOK, ALL(consent_record), ALL(deletion_follow), ON(platform_fence))

static const struct platform_kind isb_platform = {
    .pipelines = isb_pipelines,
    .rollouts = isb_rollouts,
    .is_in_use = isb_is_in_use,
    .spares_pods = isb_spares_pods,
};

static const struct platform_kind controller_platform = {
    .pipelines = controller_pipelines,
    .rollouts = controller_rollouts,
    .is_in_use = controller_is_in_use,
    /* Nothing else can lift Numaflow's finalizers, so until then a bad version can be taken back.
     */
    .while_in_use = STAGES(ALL(opening_check), ON(installation_check), ON(compare_content),
                           ALL(platform_upgrade)),
};

const struct rollout_kind rollout_kinds[KEYED_KIND_COUNT] = {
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
        .pod_metadata = JSON_PATH("templates", "vertex", "metadata"),
        .trial = {"upgradingPipelineStatus", "promotedPipelineStatus", verdict_assess_workload,
                  shares_count_vertices},
        .pauses = true,
        .uses_isb = true,
        .health = pipeline_health,
        .validate = validate_pipeline,
        .hazards = pipeline_hazards,
        .risky_rules = rules_risky_for_pipelines,
        .find_unready_pods = pods_of_pipeline,
        .route = route_pipeline,
        .look = EACH_CHILD(health_by_status, isb_link_find, restore_await_platforms,
                           pause_request_find, proof_follow, lifecycle_clear_false_flag),
        .tend = EACH_CHILD(scale_keep, settings_keep, vertices_keep, riders_keep),
        .alive = STAGES(BEGIN, ON(lifecycle_find_user_pause), LOOK, DECIDE, ALL(consent_record),
                        ON(steering_follow), ALL(pipeline_upgrade), ON(tend), ALL(retire_pipelines),
                        ALL(services_keep), ALL(backlog_report), ALL(verdict_follow)),
        .deleted = STAGES(BEGIN_DELETION, ON(lifecycle_find_user_pause), LOOK, ALL(consent_record),
                          ALL(deletion_follow), ALL(backlog_report)),
        .previewed = STAGES(FIND, ON(lifecycle_find_user_pause), ON(isb_link_find),
                            ON(pause_request_find), PREVIEW),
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
        .pod_metadata = JSON_PATH("jetstream", "metadata"),
        .trial = {"upgradingISBServiceStatus", "promotedISBServiceStatus", verdict_assess_isb},
        .hosts_buffers = true,
        .platform = &isb_platform,
        .validate = validate_isb,
        .hazards = isb_hazards,
        .risky_rules = rules_risky_for_isbs,
        .route = route_isb,
        .look = EACH_CHILD(health_of_isb),
        .tend = EACH_CHILD(settings_keep, budget_keep, riders_keep),
        .alive = STAGES(BEGIN, LOOK, DECIDE, ON(adoption_hold_isb_change), ALL(retire_isbs),
                        ALL(consent_record), ON(steering_follow), ALL(platform_upgrade),
                        ON(platform_fence), ON(tend), ALL(verdict_follow)),
        .deleted = PLATFORM_DELETION,
        .previewed = STAGES(FIND, PREVIEW),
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
        .pod_metadata = JSON_PATH("metadata"),
        .pod_selector = "app.kubernetes.io/component=mono-vertex," NUMAFLOW_MONO_VERTEX_NAME "=",
        .trial = {"upgradingMonoVertexStatus", "promotedMonoVertexStatus", verdict_assess_workload,
                  shares_count_replicas},
        .pauses = true,
        .health = mono_vertex_health,
        .validate = validate_mono_vertex,
        .hazards = mono_vertex_hazards,
        .risky_rules = rules_risky_for_mono_vertices,
        .find_unready_pods = pods_of_mono_vertex,
        .look = EACH_CHILD(health_by_status),
        .tend = EACH_CHILD(scale_keep, settings_keep, riders_keep),
        .alive = STAGES(BEGIN, ON(lifecycle_find_user_pause), LOOK, DECIDE, ON(steering_follow),
                        ALL(apply_at_once), ON(tend), ALL(retire_at_once), ALL(services_keep),
                        ALL(verdict_follow)),
        .deleted = STAGES(BEGIN_DELETION, LOOK, ALL(deletion_follow)),
        .previewed = STAGES(FIND, ON(lifecycle_find_user_pause), PREVIEW),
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
        .platform = &controller_platform,
        .name_prefix = "numaflow-controller",
        .health = controller_health,
        .validate = validate_controller,
        .risky_rules = rules_risky_for_controllers,
        .route = route_controller,
        .look = EACH_CHILD(health_by_status),
        .alive =
            STAGES(ALL(opening_add_finalizer), ALL(opening_check), RECALL, ON(installation_check),
                   ON(slips_weigh), ON(upgrade_follow_retry), LOOK, ON(compare_content),
                   ALL(turn_await), ALL(consent_record), ALL(platform_upgrade), ON(platform_fence),
                   ON(settings_keep), ON(installation_report_failure)),
        .deleted = PLATFORM_DELETION,
        .previewed = STAGES(ALL(opening_check), ON(installation_check), ALL(family_find),
                            ON(slips_weigh), ON(compare_content), ALL(preview_describe)),
    },
    {
        .id = KIND_INSTALLATION,
        .resource = {NUMAPLANE("v1alpha1"), "NumaflowController", "numaflowcontrollers"},
        .child = &k8s_deployments,
        .parent = CONTROLLER_ROLLOUT,
        .noun = "Deployment",
        .bare = true,
        .validate = validate_controller,
        .alive = STAGES(ALL(opening_add_finalizer), ALL(opening_check), ON(installation_keep)),
        .deleted = STAGES(ALL(opening_check), ON(installation_remove)),
    },
    {
        .id = KIND_POLICY,
        .resource = {NUMAPLANE("v1alpha1"), "RolloutPolicy", "rolloutpolicies"},
        .plan = fleet_plan,
    },
};
