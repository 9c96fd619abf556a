apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: numaflowcontrollerrollouts.numaplane.numaproj.io
spec:
  group: numaplane.numaproj.io
  scope: Namespaced
  names:
    kind: NumaflowControllerRollout
    listKind: NumaflowControllerRolloutList
    plural: numaflowcontrollerrollouts
    singular: numaflowcontrollerrollout
    shortNames: [ncr]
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
    - name: Version
      type: string
      jsonPath: .spec.controller.version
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
          Keeps Numaflow's controller installed in a namespace, at the version written here.
          Annotation numaplane.numaproj.io/suspend ("true" or an RFC 3339 expiry) stops writes to
          it. Annotation numaplane.numaproj.io/allow-data-loss ("true") lets a change go ahead
          undrained, or a deletion while rollouts need it.
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name.startsWith('numaflow-controller')
          message: the name must start with numaflow-controller
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which controller the namespace is to have. Trimtab never writes here.
            type: object
            required: [controller]
            properties:
              controller:
                description: The controller.
                type: object
                required: [version]
                properties:
                  version:
                    description: A version that a definitions ConfigMap has.
                    type: string
                  instanceID:
                    description: >-
                      Sets this controller apart from others in the namespace. It serves what has
                      this value as annotation numaflow.numaproj.io/instance.
                    type: string
              strategy:
                description: How a new version is rolled out.
                type: object
                properties:
                  upgradeStrategy:
                    description: >-
                      Only pause-and-drain pauses the pipelines. Overrides the namespace's and the
                      cluster's choice.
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
                  ChildResourceDeployed, ChildResourcesHealthy, PausingPipelines and Drifted.
                  UpgradeBlocked and Suspended appear once they have been True.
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
                description: The NumaflowController that serves this rollout.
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
                  failedSince:
                    description: When its present failure began.
                    type: string
                    format: date-time
              pendingChild:
                description: A name that is reserved for a child about to be created.
                type: string
              history:
                description: Whether a request to create a child has ever had to be repeated.
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                description: PipelinePauseAndDrain during an upgrade, also one that is blocked.
                type: string
              upgrade:
                description: Where the upgrade stands.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  step:
                    description: Pausing, Retrying, Blocked or Deploying.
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
              retried:
                description: The last value of the annotation numaplane.numaproj.io/retry.
                type: string
              backlog:
                description: The messages that its pipelines are draining for an upgrade.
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
              pauseRequestStatus:
                description: The latest request that its pipelines pause.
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
