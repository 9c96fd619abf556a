/* The names that Trimtab puts on a cluster or reads from it. Users depend on every one. */
#pragma once

#define NUMAPLANE(name) "numaplane.numaproj.io/" name

#define FIELD_MANAGER "trimtab"
#define ROLLOUT_FINALIZER NUMAPLANE("numaplane-controller")
#define GLOBAL_CONFIG_NAME "numaplane-controller-config"

/* On ConfigMaps. */
#define LABEL_CONFIG NUMAPLANE("config")

/* On rollouts. */
#define ANNOTATION_ALLOW_LOSS NUMAPLANE("allow-data-loss")
#define ANNOTATION_SUSPEND NUMAPLANE("suspend")

/* On children. */
#define LABEL_PARENT NUMAPLANE("parent-rollout-name")
#define LABEL_STATE NUMAPLANE("upgrade-state")
#define LABEL_STATE_REASON NUMAPLANE("upgrade-state-reason")
#define LABEL_ISB NUMAPLANE("isbsvc-name")
#define LABEL_ISB_CHILD NUMAPLANE("isbsvc-child-name")
#define LABEL_NUDGE NUMAPLANE("nudge")
#define ANNOTATION_HASH NUMAPLANE("hash")
#define ANNOTATION_APPLIED NUMAPLANE("applied")
#define ANNOTATION_REQUIRES_DRAIN NUMAPLANE("requires-drain")
#define ANNOTATION_IDLE_GENERATION NUMAPLANE("idle-generation")
#define ANNOTATION_PAUSED_FOR NUMAPLANE("paused-for")

#define CONDITION_DEPLOYED "ChildResourceDeployed"
#define CONDITION_HEALTHY "ChildResourcesHealthy"
#define CONDITION_PAUSED "PipelinePausingOrPaused"
#define CONDITION_PAUSING_PIPELINES "PausingPipelines"
#define CONDITION_TRIAL "ProgressiveUpgradeSucceeded"
#define CONDITION_DRIFTED "Drifted"
#define CONDITION_BLOCKED "UpgradeBlocked"
#define CONDITION_SUSPENDED "Suspended"

#define UPGRADE_PAUSE_AND_DRAIN "PipelinePauseAndDrain"
