apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutpolicies.numaplane.numaproj.io
spec:
  group: numaplane.numaproj.io
  scope: Namespaced
  names:
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    singular: rolloutpolicy
    shortNames: [rop]
    categories: [trimtab]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Wave
      type: integer
      jsonPath: .status.wave
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Changing
      type: integer
      jsonPath: .status.changing
    - name: Done
      type: integer
      jsonPath: .status.done
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Selected
      type: integer
      jsonPath: .status.selected
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: >-
          Stages the changes of many rollouts, so that a bad commit does not reach them all. It
          governs when a change above direct may start.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          # A misspelt field is kept, so that Trimtab can refuse it. Pruned, it would be no limit.
          spec:
            description: Which rollouts obey, and what. Trimtab never writes here.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              selector:
                description: A label selector of rollouts. Without one, it selects all.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              namespaceSelector:
                description: >-
                  A label selector of further namespaces. Only for a policy in Trimtab's own.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxConcurrent:
                description: How many may change at a time, as a number or a share such as "10%".
                x-kubernetes-int-or-string: true
              maxFailures:
                description: With this many failed changes, or this share, no further one starts.
                x-kubernetes-int-or-string: true
              waves:
                description: Groups that change in this order. Rollouts in none of them go last.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    selector:
                      description: A label selector. A rollout is in the first wave that selects it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    soak:
                      description: How long its changes must stay healthy before later waves start.
                      type: string
              gather:
                description: How long a change waits for the rest of its commit. The default is 10s.
                type: string
              windows:
                description: When changes may start. Without any, they always may.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    days:
                      description: The days on which it opens, from Mon to Sun. The default is all.
                      type: array
                      items: {type: string}
                    from:
                      description: When it opens, such as "09:00". The default is midnight.
                      type: string
                    to:
                      description: When it closes, on the next day if that is before it opens.
                      type: string
                    timeZone:
                      description: A zone such as Europe/Berlin. The default is UTC.
                      type: string
              paused:
                description: While this is true, no change starts.
                type: boolean
          status:
            description: How the rollouts that it selects stand.
            type: object
            default: {observedGeneration: -1} # or kstatus would take a new object for done
            x-kubernetes-preserve-unknown-fields: true
            properties:
              phase:
                description: Idle, Progressing, Paused, Stopped or Invalid.
                type: string
              message:
                description: What is going on, or what is awaited.
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
                format: int64
              selected:
                description: How many rollouts it selects.
                type: integer
              waiting:
                description: How many have a change in line.
                type: integer
              changing:
                description: How many hold a place.
                type: integer
              done:
                description: How many have finished a change since the line was last empty.
                type: integer
              failed:
                description: How many have a change that has failed, and is not yet mended.
                type: integer
              failures:
                description: The kind, namespace and name of up to 20 of those.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              wave:
                description: The first wave that has work left, counted from 1.
                type: integer
              waves:
                description: The same counts for each wave, with the rollouts in none as the last.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              conditions:
                description: Ready is true while no change is held or under way.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
