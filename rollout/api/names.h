/* These are the names that Trimtab puts on a cluster or reads from it. Users depend on every one.
 */
#pragma once

#define NUMAPLANE(name) "numaplane.numaproj.io/" name

#define FIELD_MANAGER "trimtab"
#define ROLLOUT_FINALIZER NUMAPLANE("numaplane-controller")
#define GLOBAL_CONFIG_NAME "numaplane-controller-config"

/* On ConfigMaps. */
#define LABEL_CONFIG NUMAPLANE("config")
#define CONFIG_DEFINITIONS "numaflow-controller-definitions"

/* On rollouts. */
#define ANNOTATION_ABORT NUMAPLANE("abort")
#define ANNOTATION_ADOPT NUMAPLANE("adopt")
#define ANNOTATION_ALLOW_LOSS NUMAPLANE("allow-data-loss")
#define ANNOTATION_APPROVE NUMAPLANE("approve")
#define ANNOTATION_RESTART NUMAPLANE("restart")
#define ANNOTATION_RETRY NUMAPLANE("retry")
#define ANNOTATION_SUSPEND NUMAPLANE("suspend")

/* On rollouts, and copied from there to revisions. */
#define ANNOTATION_CHANGE_CAUSE "kubernetes.io/change-cause"
#define ANNOTATION_COMMIT "org.opencontainers.image.revision"

/* On revisions, which also have LABEL_PARENT and ANNOTATION_HASH. */
#define LABEL_HISTORY NUMAPLANE("history")
#define ANNOTATION_RUN NUMAPLANE("run")
#define ANNOTATION_IN_PLACE_OF NUMAPLANE("in-place-of")

/* On children. */
#define LABEL_PARENT NUMAPLANE("parent-rollout-name")
#define LABEL_STATE NUMAPLANE("upgrade-state")
#define LABEL_STATE_REASON NUMAPLANE("upgrade-state-reason")
#define LABEL_RESULT NUMAPLANE("progressive-result-state")
#define LABEL_FORCE_PROMOTE NUMAPLANE("force-promote")
#define LABEL_ISB NUMAPLANE("isbsvc-name")
#define LABEL_ISB_CHILD NUMAPLANE("isbsvc-child-name")
#define LABEL_NUDGE NUMAPLANE("nudge")
#define ANNOTATION_HASH NUMAPLANE("hash")
#define ANNOTATION_APPLIED NUMAPLANE("applied")
#define ANNOTATION_REQUIRES_DRAIN NUMAPLANE("requires-drain")
#define ANNOTATION_IDLE_GENERATION NUMAPLANE("idle-generation")
#define ANNOTATION_PAUSED_FOR NUMAPLANE("paused-for")
#define ANNOTATION_TEMPORARY_SCALE NUMAPLANE("temporary-scale")

/* On pods that have been restarted. */
#define ANNOTATION_RESTARTED_AT NUMAPLANE("restarted-at")

/* On the pods of an HTTP source: the name of the Service that is to reach them. */
#define LABEL_SERVICE NUMAPLANE("service")

/* Values of LABEL_STATE and of LABEL_STATE_REASON. */
#define STATE_PROMOTED "promoted"
#define STATE_TRIAL "trial"
#define STATE_RETIRED "recyclable"
#define STATE_KEPT "recyclable-expired"
#define REASON_PROMOTED "progressive-success"
#define REASON_REPLACED "progressive-replaced"
#define REASON_REPLACED_FAILED "progressive-replaced-failed"
#define REASON_DISCONTINUED "discontinue-progressive"

/* On retired children. */
#define ANNOTATION_RETIRED_AT NUMAPLANE("recyclable-start-time")
#define ANNOTATION_MARKED_FOR_DELETION NUMAPLANE("marked-for-deletion")
#define ANNOTATION_DRAIN_FAILURE NUMAPLANE("drain-failure-start-time")
#define ANNOTATION_FORCE_STARTED NUMAPLANE("force-drain-specs-started")
#define ANNOTATION_FORCE_COMPLETED NUMAPLANE("force-drain-specs-completed")

/* On other objects that Trimtab makes. */
#define LABEL_TRACKING NUMAPLANE("tracking-id")
#define LABEL_PART_OF "app.kubernetes.io/part-of"
#define PART_OF_VALUE "numaplane"

#define CONDITION_READY "Ready"
#define CONDITION_RECONCILING "Reconciling"
#define CONDITION_STALLED "Stalled"
#define CONDITION_DEPLOYED "ChildResourceDeployed"
#define CONDITION_HEALTHY "ChildResourcesHealthy"
#define CONDITION_PAUSED "PipelinePausingOrPaused"
#define CONDITION_PAUSING_PIPELINES "PausingPipelines"
#define CONDITION_TRIAL "ProgressiveUpgradeSucceeded"
#define CONDITION_DRIFTED "Drifted"
#define CONDITION_BLOCKED "UpgradeBlocked"
#define CONDITION_KEPT "UndrainedPipelines"
#define CONDITION_SUSPENDED "Suspended"
#define CONDITION_ROLLED_BACK "RolledBack"
#define CONDITION_UNAPPROVED "AwaitingApproval"
#define CONDITION_DOUBTFUL "SpecWarning"

#define UPGRADE_PAUSE_AND_DRAIN "PipelinePauseAndDrain"
#define UPGRADE_PROGRESSIVE "Progressive"
