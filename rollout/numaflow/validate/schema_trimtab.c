/* The types of rollouts, as their CRDs have them, and of what Trimtab's ConfigMaps hold. */
#include "core/alloc.h"
#include "rollout/numaflow/validate/schema.h"

static const struct object_type types[] = {
    {"Analysis", "args:[]AnalysisArg templates:[]AnalysisTemplate"},
    {"AnalysisArg", "name value valueFrom:AnalysisSource"},
    {"AnalysisField", "fieldPath"},
    {"AnalysisSecret", "name key"},
    {"AnalysisSource", "fieldRef:AnalysisField secretKeyRef:AnalysisSecret"},
    {"AnalysisTemplate", "templateName clusterScope:bool"},
    {"ConfigMap", "apiVersion kind metadata:ObjectMeta data,binaryData:any immutable:bool"},
    {"Controller", "version instanceID"},
    {"ControllerDefinition", "version fullSpec"},
    {"ControllerDefinitions", "controllerDefinitions:[]ControllerDefinition"},
    {"ControllerRolloutSpec", "controller:Controller strategy:ControllerStrategy"},
    {"ControllerStrategy", "upgradeStrategy:StrategyName ppnd:PlatformPpnd"},
    {"Deadlines",
     "unready,failure,drain,pauseMargin,deploy,cleanup,deletion,pipelines,restore:duration"},
    {"DefaultSchedule", "kind schedule"},
    {"Fights", "fightCount:int32 fightWindow,backoff,maxBackoff:duration"},
    {"GlobalData", "config.yaml:Settings"},
    {"GlobalMap", "data:GlobalData", "ConfigMap"},
    {"Heal", "mode:HealMode ignore:[]string"},
    {"ISBServiceRollout", "spec:IsbRolloutSpec", "Object"},
    {"IsbDefinition", "metadata:Metadata spec:IsbSpec"},
    {"IsbRolloutSpec",
     "interStepBufferService:IsbDefinition heal:Heal strategy:IsbStrategy riders:[]Rider "
     "revisionHistoryLimit:int32"},
    {"IsbStrategy", "progressive:Progressive onFailure:OnFailedChange approveFrom:ChangeClass",
     "ControllerStrategy"},
    {"MonoVertexDefinition", "metadata:Metadata spec:MonoVertexSpec"},
    {"MonoVertexRollout", "spec:MonoVertexRolloutSpec", "Object"},
    {"MonoVertexRolloutSpec",
     "monoVertex:MonoVertexDefinition heal:Heal strategy:MonoVertexStrategy riders:[]Rider "
     "revisionHistoryLimit:int32"},
    {"MonoVertexStrategy", "upgradeStrategy:StrategyName progressive:Progressive "
                           "pauseResume:PauseResume analysis:Analysis onFailure:OnFailedChange "
                           "approveFrom:ChangeClass"},
    {"NumaflowControllerRollout", "spec:ControllerRolloutSpec", "Object"},
    {"Object", "apiVersion kind metadata:ObjectMeta status:any"},
    {"PauseResume", "fastResume:bool"},
    {"PipelineDefinition", "metadata:Metadata spec:PipelineSpec"},
    {"PipelinePpnd", "maxDrainSeconds:int32 fastResume:bool", "PlatformPpnd"},
    {"PipelineRider", "perVertex:bool", "Rider"},
    {"PipelineRollout", "spec:PipelineRolloutSpec", "Object"},
    {"PipelineRolloutSpec",
     "pipeline:PipelineDefinition heal:Heal strategy:PipelineStrategy riders:[]PipelineRider "
     "revisionHistoryLimit:int32"},
    {"PipelineSettings",
     "maxRecyclableDurationMinutes,forceDrainFailureWaitDuration,recycleScaleFactor:int64 "
     "keepUndrainedPipelines:bool"},
    {"PipelineStrategy", "ppnd:PipelinePpnd recycleStrategy:Recycling", "MonoVertexStrategy"},
    {"PlatformPpnd", "onUndrained:OnUndrained"},
    {"PolicySpec", "selector,namespaceSelector:LabelSelector maxConcurrent,maxFailures:intorstring "
                   "waves:[]PolicyWave gather:duration windows:[]PolicyWindow paused:bool"},
    {"PolicyWave", "selector:LabelSelector soak:duration"},
    {"PolicyWindow", "days:[]Weekday from to timeZone"},
    {"Progressive", "assessmentSchedule forcePromote,manualPromotion:bool"},
    {"ProgressiveSettings", "defaultAssessmentSchedule:[]DefaultSchedule analysisRunTimeout:int64"},
    {"Recycling", "scaleFactor:int32"},
    {"Rider", "definition:any progressive:bool"},
    {"RolloutPolicy", "spec:PolicySpec", "Object"},
    {"Rule", "path includeSubfields:bool"},
    {"RuleLists", "recreate,dataLoss,progressive:[]Rule"},
    {"RulesData", "pipeline,monovertex,interstepbufferservice,numaflowcontroller:RuleLists"},
    {"RulesMap", "data:RulesData", "ConfigMap"},
    /* Only Numaplane reads the last. */
    {"Settings", "logLevel defaultUpgradeStrategy deadlines:Deadlines heal:Fights "
                 "progressive:ProgressiveSettings pipeline:PipelineSettings permittedRiders "
                 "includedResources allowTenantControllerDefinitions:bool "
                 "featureFlagDisableAnalysisRunsForPipeline:bool "
                 "numaflowControllerImageNames:[]string"},
    {"StrategyData", "upgradeStrategy"},
    {"StrategyMap", "data:StrategyData", "ConfigMap"},
};

const struct schema trimtab_schema = {types, COUNT(types)};
