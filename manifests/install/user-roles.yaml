# Adds rollouts to Kubernetes' own roles view, edit and admin. None of them may write a status,
# where an upgrade keeps its state.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-view
  labels:
    app.kubernetes.io/name: trimtab
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [numaplane.numaproj.io]
  resources:
  - isbservicerollouts
  - isbservicerollouts/status
  - monovertexrollouts
  - monovertexrollouts/status
  - numaflowcontrollerrollouts
  - numaflowcontrollerrollouts/status
  - numaflowcontrollers
  - numaflowcontrollers/status
  - pipelinerollouts
  - pipelinerollouts/status
  - rolloutpolicies
  - rolloutpolicies/status
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-edit
  labels:
    app.kubernetes.io/name: trimtab
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [numaplane.numaproj.io]
  resources: [isbservicerollouts, monovertexrollouts, pipelinerollouts, rolloutpolicies]
  verbs: [create, update, patch, delete, deletecollection]
---
# A controller comes with Roles and RoleBindings, which edit may not make either.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-admin
  labels:
    app.kubernetes.io/name: trimtab
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [numaplane.numaproj.io]
  resources: [numaflowcontrollerrollouts]
  verbs: [create, update, patch, delete, deletecollection]
