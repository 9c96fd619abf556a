# Settings for the whole cluster, found by this name in Trimtab's own namespace. The ConfigMap and
# each key are optional, and the values below are the defaults. Edits take effect at once.
apiVersion: v1
kind: ConfigMap
metadata:
  name: numaplane-controller-config
  namespace: numaplane-system
data:
  config.yaml: |
    logLevel: info
    defaultUpgradeStrategy: pause-and-drain
    deadlines:
      unready: 10m     # until a child that is not ready counts as failed
      failure: 30s     # until a failed Pipeline counts as undrained
      drain: 10m       # for a drain whose backlog keeps falling
      pauseMargin: 60s # past that, until one that has not paused does
      deploy: 5m       # for Numaflow to deploy a new spec
      pipelines: 1h    # for an ISB or a controller and its pipelines to wait for each other
      restore: 10m     # for the objects of a restored rollout to come back
      cleanup: 2m      # for Numaflow to clean up after a deleted Pipeline
      deletion: 5m     # until a deletion that stalls is reported
    heal:
      fightCount: 5    # this many heals
      fightWindow: 1m  # within this time are a fight,
      backoff: 5s      # so the next heal waits this long, doubling
      maxBackoff: 5m   # up to this
    progressive:
      defaultAssessmentSchedule: # in seconds: delay, end, healthy period, interval
      - {kind: Pipeline, schedule: "10,200,60,10"}
      - {kind: MonoVertex, schedule: "10,200,60,10"}
      - {kind: InterStepBufferService, schedule: "0,0,0,10"}
      analysisRunTimeout: 1200 # seconds
    featureFlagDisableAnalysisRunsForPipeline: false
    pipeline: # for one that a trial has retired
      # recycleScaleFactor: 50           # percent of its pods to drain with
      forceDrainFailureWaitDuration: 15  # seconds in phase Failed, until it gets the promoted spec
      maxRecyclableDurationMinutes: 60   # until its drain is given up
      keepUndrainedPipelines: true       # it then stays at zero pods; if false, it is deleted
    # Lists of kinds. An empty kind stands for its whole group.
    permittedRiders: "" # such as group=policy,kind=PodDisruptionBudget;group=autoscaling,kind=
    includedResources: >- # what a controller's definition may hold
      group=apps,kind=Deployment;
      group=,kind=ConfigMap; group=,kind=Secret; group=,kind=Service; group=,kind=ServiceAccount;
      group=rbac.authorization.k8s.io,kind=Role; group=rbac.authorization.k8s.io,kind=RoleBinding
    allowTenantControllerDefinitions: false # if true, a namespace's own definitions can make Roles
