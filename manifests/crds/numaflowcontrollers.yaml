apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: numaflowcontrollers.numaplane.numaproj.io
spec:
  group: numaplane.numaproj.io
  scope: Namespaced
  names:
    kind: NumaflowController
    listKind: NumaflowControllerList
    plural: numaflowcontrollers
    singular: numaflowcontroller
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
      jsonPath: .spec.version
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
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: >-
          Keeps the objects of one version of Numaflow's controller as its definition has them. A
          NumaflowControllerRollout makes one, and is what users write.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which controller to install.
            type: object
            required: [version]
            properties:
              version:
                description: A version that a definitions ConfigMap has.
                type: string
              instanceID:
                description: >-
                  Sets this controller apart from others in the namespace. It serves what has this
                  value as annotation numaflow.numaproj.io/instance.
                type: string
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
                  ChildResourceDeployed, ChildResourcesHealthy and Drifted. Suspended appears once
                  it has been True.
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
                description: The hash of the spec.
                type: string
              child:
                description: The controller's Deployment.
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
              healing:
                description: >-
                  A record of recent heals, for backing off from a writer that keeps undoing them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              upgradeInProgress:
                description: Not used on this kind.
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
              objects:
                description: What it has installed.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
