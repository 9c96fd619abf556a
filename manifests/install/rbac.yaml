# Who the operator is, and all that it may do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trimtab
  namespace: numaplane-system
  labels:
    app.kubernetes.io/name: trimtab
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab
  labels:
    app.kubernetes.io/name: trimtab
rules:
# A rollout is patched only for its finalizer.
- apiGroups: [numaplane.numaproj.io]
  resources: [isbservicerollouts, monovertexrollouts, numaflowcontrollerrollouts, pipelinerollouts]
  verbs: [get, list, watch, patch]
- apiGroups: [numaplane.numaproj.io]
  resources:
  - isbservicerollouts/status
  - monovertexrollouts/status
  - numaflowcontrollerrollouts/status
  - numaflowcontrollers/status
  - pipelinerollouts/status
  - rolloutpolicies/status
  verbs: [patch]
- apiGroups: [numaplane.numaproj.io]
  resources: [rolloutpolicies]
  verbs: [get, list, watch]
- apiGroups: [numaplane.numaproj.io]
  resources: [numaflowcontrollers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [numaflow.numaproj.io]
  resources: [interstepbufferservices, monovertices, pipelines]
  verbs: [get, list, watch, create, update, patch, delete]
# To clear a `drainedOnPause` that Numaflow has left behind on a running Pipeline.
- apiGroups: [numaflow.numaproj.io]
  resources: [pipelines/status]
  verbs: [patch]
# Some clusters ask for these before an owner reference may block its owner's deletion.
- apiGroups: [numaplane.numaproj.io]
  resources:
  - isbservicerollouts/finalizers
  - monovertexrollouts/finalizers
  - numaflowcontrollerrollouts/finalizers
  - numaflowcontrollers/finalizers
  - pipelinerollouts/finalizers
  verbs: [update]
- apiGroups: [numaflow.numaproj.io]
  resources: [interstepbufferservices/finalizers, monovertices/finalizers, pipelines/finalizers]
  verbs: [update]
# Vertices say whether their pods are ready, failing or gone. A drain, a resume and a promotion set
# their replica counts.
- apiGroups: [numaflow.numaproj.io]
  resources: [vertices]
  verbs: [get, list, watch, patch]
# For rollouts that ask for analysis. The cluster need not have these kinds.
- apiGroups: [argoproj.io]
  resources: [analysisruns]
  verbs: [get, list, watch, create, delete]
- apiGroups: [argoproj.io]
  resources: [analysistemplates, clusteranalysistemplates]
  verbs: [get]
# Earlier specs. They are read only to go back to one, and are not watched.
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, create, patch, delete]
# Whether an ISB has finished rolling.
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch]
# Whether Numaflow has cleaned up after a Pipeline.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
# Each ISB gets a disruption budget. The three kinds are also those that Numaplane's install permits
# as riders; docs/riders.md says how to add others.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [get, list, watch, create, patch, delete]
# An HTTP source gets a Service that outlasts each child.
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete]
# Any namespace may choose its own strategy.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
# Whether a rollout is being deleted along with its namespace. They are watched only while a
# RolloutPolicy selects them by their labels.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab
  labels:
    app.kubernetes.io/name: trimtab
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trimtab
subjects:
- kind: ServiceAccount
  name: trimtab
  namespace: numaplane-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-leader-election
  namespace: numaplane-system
  labels:
    app.kubernetes.io/name: trimtab
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trimtab-leader-election
  namespace: numaplane-system
  labels:
    app.kubernetes.io/name: trimtab
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trimtab-leader-election
subjects:
- kind: ServiceAccount
  name: trimtab
  namespace: numaplane-system
