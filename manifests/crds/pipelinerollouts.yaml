apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pipelinerollouts.numaplane.numaproj.io
spec:
  group: numaplane.numaproj.io
  scope: Namespaced
  names:
    kind: PipelineRollout
    listKind: PipelineRolloutList
    plural: pipelinerollouts
    singular: pipelinerollout
    shortNames: [plr]
    categories: [trimtab]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: State
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Waiting
      type: string
      jsonPath: .status.waiting.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Phase
      type: string
      jsonPath: .status.phase
      priority: 1
    - name: Child
      type: string
      jsonPath: .status.child.name
      priority: 1
    - name: Upgrade
      type: string
      jsonPath: .status.upgrade.step
      priority: 1
    - name: Policy
      type: string
      jsonPath: .status.turn.policy
      priority: 1
    - name: Hash
      type: string
      jsonPath: .status.specHash
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: >-
          Keeps a Numaflow Pipeline as written here, and rolls changes out to it without losing
          messages. Annotation numaplane.numaproj.io/suspend ("true" or an RFC 3339 expiry) stops
          writes to the child. Annotation numaplane.numaproj.io/allow-data-loss ("true") lets a
          change go ahead undrained.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What should run, and how changes reach it. Trimtab never writes here.
            type: object
            required: [pipeline]
            properties:
              pipeline:
                description: >-
                  The Pipeline to keep running. In its strings, {{.pipeline-name}} and
                  {{.pipeline-namespace}} become its name and namespace.
                type: object
                required: [spec]
                properties:
                  metadata:
                    description: Kept on the child, beside what others put there.
                    type: object
                    properties:
                      labels:
                        description: The child's labels.
                        type: object
                        additionalProperties: {type: string}
                      annotations:
                        description: The child's annotations.
                        type: object
                        additionalProperties: {type: string}
                  spec:
                    description: >-
                      A Numaflow Pipeline's spec. Its interStepBufferServiceName names an
                      ISBServiceRollout or, failing that, a plain InterStepBufferService. Set
                      lifecycle.desiredPhase here to pause or resume.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
              heal:
                description: What happens when someone else changes or deletes the child.
                type: object
                properties:
                  mode:
                    description: >-
                      Auto, the default, puts it back. Warn reports the drift and leaves it; changes
                      to this rollout still roll out.
                    type: string
                    enum: [Auto, Warn]
                  ignore:
                    description: >-
                      Paths in the child's spec that are left to other writers, such as
                      vertices[cat].scale or vertices[*].scale.max.
                    type: array
                    items: {type: string}
              revisionHistoryLimit:
                description: >-
                  How many earlier specs are kept as ControllerRevisions. The default is 10, and the
                  last good one is always kept.
                type: integer
                format: int32
                minimum: 0
                maximum: 100
              strategy:
                description: How changes are rolled out.
                type: object
                properties:
                  onFailure:
                    description: >-
                      What follows when a change that is made without a trial does not become
                      healthy. Stay, the default, leaves it. Rollback goes back to the last good
                      spec.
                    type: string
                    enum: [Stay, Rollback]
                  approveFrom:
                    description: >-
                      A new spec whose change has this class or a higher one waits for the annotation
                      numaplane.numaproj.io/approve to name its hash.
                    type: string
                    enum: [direct, risky, destructive, replace]
                  upgradeStrategy:
                    description: >-
                      How a change that is unsafe while running is made. Overrides the namespace's
                      and the cluster's choice. With none of the three, pause-and-drain.
                    type: string
                    enum: [pause-and-drain, progressive, no-strategy]
                  ppnd:
                    description: Settings of pause-and-drain.
                    type: object
                    properties:
                      onUndrained:
                        description: >-
                          What to do when a pipeline does not drain. Auto, the default, goes on if
                          its messages stay in their buffers, and holds the change if they would be
                          lost. Hold always holds. Proceed always goes on, and may lose messages.
                        type: string
                        enum: [Auto, Hold, Proceed]
                      maxDrainSeconds:
                        description: >-
                          How long a drain may go on while its backlog falls. The default is the
                          cluster's deadlines.drain, which is ten minutes unless it is set.
                        type: integer
                        format: int32
                        minimum: 0
                      fastResume:
                        description: >-
                          After an upgrade's pause, keep each vertex's replica count in place of
                          scaling up from its minimum.
                        type: boolean
                  progressive:
                    description: >-
                      Settings of a progressive upgrade, which tries a change beside what runs.
                    type: object
                    properties:
                      assessmentSchedule:
                        description: >-
                          When a trial is judged, as "delay,end,period,interval" in seconds.
                        type: string
                      manualPromotion:
                        description: A trial of a new spec that has passed waits for approval.
                        type: boolean
                      forcePromote:
                        description: Promote a trial without judging it.
                        type: boolean
                  pauseResume:
                    description: Settings of a pause that the user asks for.
                    type: object
                    properties:
                      fastResume:
                        description: >-
                          On resuming, keep each vertex's replica count in place of scaling up from
                          its minimum.
                        type: boolean
                  recycleStrategy:
                    description: How a retired Pipeline is drained.
                    type: object
                    properties:
                      scaleFactor:
                        description: >-
                          The percentage of its pods that it drains with, from 1 to 1000. By default
                          it keeps those that run, and gets half if it has to be started again.
                        type: integer
                        format: int32
                  analysis:
                    description: Argo Rollouts analyses that judge a trial once it has been healthy.
                    type: object
                    properties:
                      args:
                        description: Values for the arguments that the templates declare.
                        type: array
                        items:
                          type: object
                          required: [name]
                          properties:
                            name:
                              description: The argument's name.
                              type: string
                            value:
                              description: Its value.
                              type: string
                            valueFrom:
                              description: Where else to get its value.
                              type: object
                              properties:
                                fieldRef:
                                  description: A field of the metadata.
                                  type: object
                                  required: [fieldPath]
                                  properties:
                                    fieldPath: {type: string}
                                secretKeyRef:
                                  description: A key of a Secret.
                                  type: object
                                  required: [key, name]
                                  properties:
                                    name: {type: string}
                                    key: {type: string}
                      templates:
                        description: The analyses to run.
                        type: array
                        items:
                          type: object
                          properties:
                            templateName:
                              description: An AnalysisTemplate's name.
                              type: string
                            clusterScope:
                              description: Whether it is a ClusterAnalysisTemplate.
                              type: boolean
              riders:
                description: >-
                  Further objects that live and go with each child, named <name>-<child>. Their
                  kinds must be in permittedRiders.
                type: array
                items:
                  type: object
                  properties:
                    definition:
                      description: The object's manifest.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    progressive:
                      description: Whether a change to it calls for a trial.
                      type: boolean
                    perVertex:
                      description: One copy for each vertex, in place of one for the Pipeline.
                      type: boolean
          status:
            description: >-
              What Trimtab sees and what it is doing. It is all the state that Trimtab keeps.
            type: object
            default: {observedGeneration: -1} # or kstatus would take a new object for done
            properties:
              phase:
                description: >-
                  Pending while a change is not yet applied, Deployed once it is, and Failed if it
                  cannot be.
                type: string
                enum: ["", Pending, Deployed, Failed]
              message:
                description: What is awaited, or what is wrong.
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
                format: int64
              lastFailureTime:
                description: When the phase last became Failed.
                type: string
                format: date-time
              conditions:
                description: >-
                  ChildResourceDeployed, ChildResourcesHealthy, PipelinePausingOrPaused and Drifted.
                  ProgressiveUpgradeSucceeded appears with the first trial. UpgradeBlocked,
                  UndrainedPipelines and Suspended appear once they have been True.
                type: array
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type:
                      description: Which condition this is.
                      type: string
                      maxLength: 316
                    status:
                      description: Whether it holds.
                      type: string
                      enum: ["True", "False", Unknown]
                    reason:
                      description: Why, in one CamelCase word.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    message:
                      description: Why, in a sentence.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When its status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The rollout's generation that it speaks of.
                      type: integer
                      format: int64
                      minimum: 0
              lastGoodHash:
                description: The hash of the last spec that was healthy when another took its place.
                type: string
              specHash:
                description: >-
                  The hash of the child's spec as written here, without its lifecycle. The child
                  carries it as annotation numaplane.numaproj.io/hash.
                type: string
              child:
                description: The Pipeline that serves this rollout.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  name:
                    description: Its name.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                  hash:
                    description: The spec hash that it was last seen to match.
                    type: string
                  isb:
                    description: The InterStepBufferService that holds its buffers.
                    type: string
                  origin:
                    description: The child after which its JetStream consumers are named.
                    type: string
                  failedSince:
                    description: When its present failure began.
                    type: string
                    format: date-time
              nameCount:
                description: The number in the next child's name. After 999 comes 0.
                type: integer
                format: int32
              pendingChild:
                description: A name that is reserved for a child about to be created.
                type: string
              baseline:
                description: >-
                  Hashes of what the API server stores for this spec, after defaults and webhooks.
                  Drift is measured against them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              healing:
                description: >-
                  A record of recent heals, for backing off from a writer that keeps undoing them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pendingChange:
                description: >-
                  A difference between this rollout and its child that has yet to be rolled out or
                  healed.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  fingerprint:
                    description: Tells this difference from any other.
                    type: string
                  class:
                    description: >-
                      What it could do to messages in flight: direct, risky, destructive or replace.
                    type: string
                  paths:
                    description: The fields that differ.
                    type: array
                    items: {type: string}
                  cause:
                    description: Why it has that class.
                    type: string
                  manager:
                    description: For drift, the field manager that wrote those fields.
                    type: string
              upgradeInProgress:
                description: >-
                  PipelinePauseAndDrain or Progressive during an upgrade, also one that is blocked.
                type: string
              upgrade:
                description: Where the upgrade stands.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  step:
                    description: >-
                      Pausing, Retrying, Blocked, Deploying, PausedForISB, PausedForController or
                      Resuming.
                    type: string
                  since:
                    description: When that step began.
                    type: string
                    format: date-time
                  attempt:
                    description: Which try at draining this is.
                    type: integer
                    format: int32
                  target:
                    description: What is being rolled out.
                    type: string
                  id:
                    description: Tells this upgrade from any other.
                    type: string
                  cause:
                    description: Why the upgrade is at this step.
                    type: string
              undrained:
                description: The last time that a change went ahead without a finished drain.
                type: object
                properties:
                  time:
                    description: When that was decided.
                    type: string
                    format: date-time
                  change:
                    description: The fingerprint of that change.
                    type: string
                  message:
                    description: What was not drained, why, and what that means for its messages.
                    type: string
                  messages:
                    description: How many messages that cost, if they could be counted.
                    type: integer
                    format: int64
              consent:
                description: >-
                  The value of the annotation numaplane.numaproj.io/allow-data-loss, and what it
                  still covers. With an empty list it has been used up.
                type: object
                properties:
                  value:
                    description: The annotation's value.
                    type: string
                  covers:
                    description: What it consents to. Absent until something is pending.
                    type: array
                    items: {type: string}
              recovery:
                description: Set while objects that are being restored from a backup are waited for.
                type: object
                properties:
                  pending:
                    description: The rest of the status is yet to be rebuilt from the children.
                    type: boolean
                  until:
                    description: When the wait ends.
                    type: string
                    format: date-time
              approved:
                description: The value of the annotation numaplane.numaproj.io/approve that was used.
                type: string
              aborted:
                description: The value of the annotation numaplane.numaproj.io/abort that was used.
                type: string
              history:
                description: The current revision and how it fares, and which was the last good one.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              substitute:
                description: An earlier spec that runs in place of the one that is written here.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  reason:
                    description: AwaitingApproval, RolledBack or Aborted.
                    type: string
                  declaredHash:
                    description: The hash of the spec that is written here.
                    type: string
                  hash:
                    description: The hash of the spec that runs.
                    type: string
                  cause:
                    description: Why the change was taken back, or why it has its class.
                    type: string
                  class:
                    description: The class of the change that awaits approval.
                    type: string
              retried:
                description: The last value of the annotation numaplane.numaproj.io/retry.
                type: string
              steering:
                description: >-
                  Which direct changes came along with a change that is tried or waits, and so stay
                  with it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backlog:
                description: The messages in Pipelines that are draining, or stand still undrained.
                type: object
                properties:
                  messages:
                    description: How many are left, by the daemons' counts.
                    type: integer
                    format: int64
                  emptyAt:
                    description: When the drain will be over, at its present rate.
                    type: string
                    format: date-time
                  countedAt:
                    description: When they were counted.
                    type: string
                    format: date-time
                  noCount:
                    description: A daemon did not answer when it was last asked.
                    type: boolean
                  byVertex:
                    description: How many are left before each vertex that has any.
                    type: object
                    additionalProperties: {type: integer, format: int64}
                  fallsPerMinute:
                    description: By how many those that are awaited fall in a minute.
                    type: integer
                    format: int64
                  pipelines:
                    description: Since when each that stands still has done so, by name.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  expiresAt:
                    description: When JetStream will have discarded the messages of the first.
                    type: string
                    format: date-time
              turn:
                description: How its latest change stands under the RolloutPolicies that select it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  state:
                    description: Waiting, Aside, Changing, Failed, Unproven, Done, Mended or Unsteady.
                    type: string
                  since:
                    description: When it came to that state. In line, the earliest goes first.
                    type: string
                    format: date-time
                  policy:
                    description: The name of the policy that it waits for.
                    type: string
              standby:
                description: >-
                  That it runs on while an upgrade of its ISB or controller waits for slower ones.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              waiting:
                description: What is awaited, if anything. The message says more.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  reason:
                    description: What it is, in one CamelCase word.
                    type: string
                  since:
                    description: When the wait began.
                    type: string
                    format: date-time
                  deadline:
                    description: When it is given up or reported.
                    type: string
                    format: date-time
              unreadySince:
                description: >-
                  Since when the child has not been ready. Past a deadline, that counts as a
                  failure.
                type: string
                format: date-time
              pauseStatus:
                description: The Pipeline's latest pause.
                type: object
                properties:
                  lastPauseBeginTime:
                    description: When it began.
                    type: string
                    format: date-time
                  lastPausePhaseChangeTime:
                    description: When pausing turned into paused.
                    type: string
                    format: date-time
                  lastPauseEndTime:
                    description: When it ended.
                    type: string
                    format: date-time
              progressiveStatus:
                description: >-
                  The latest trial and how it was judged, and how the promoted child shares its pods
                  with it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              trial:
                description: >-
                  Trimtab's own record of the trial that stands: its name and cause, and the spec
                  that the promoted child keeps meanwhile.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              retired:
                description: Children that are on their way out, by name.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              objects:
                description: The Services that Trimtab keeps for HTTP sources.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              riders:
                description: The promoted child's riders.
                type: array
                items:
                  type: object
                  required: [groupVersionKind, name]
                  properties:
                    name:
                      description: The rider's name.
                      type: string
                    hash:
                      description: Of the content that it was last seen with.
                      type: string
                    baseline:
                      description: Of what the API server makes of that content.
                      type: string
                    groupVersionKind:
                      description: Its kind.
                      type: object
                      required: [group, kind, version]
                      properties:
                        group: {type: string}
                        version: {type: string}
                        kind: {type: string}
