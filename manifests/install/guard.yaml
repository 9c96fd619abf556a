# With a CRD go all its rollouts and their pipelines, and with the namespace your settings and
# whatever runs there. `kubectl delete -k` heeds no annotation, so the API server refuses instead.
#
# That command also deletes these two objects, and no policy can protect a policy. Their finalizer
# keeps them in force, or a second run would take what the first had to leave.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trimtab-guard
  labels:
    app.kubernetes.io/name: trimtab
  finalizers: [numaplane.numaproj.io/guard]
spec:
  matchConstraints:
    resourceRules:
    - operations: [DELETE]
      apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      resources: [customresourcedefinitions]
      resourceNames:
      - isbservicerollouts.numaplane.numaproj.io
      - monovertexrollouts.numaplane.numaproj.io
      - numaflowcontrollerrollouts.numaplane.numaproj.io
      - numaflowcontrollers.numaplane.numaproj.io
      - pipelinerollouts.numaplane.numaproj.io
      - rolloutpolicies.numaplane.numaproj.io
    - operations: [DELETE]
      apiGroups: [""]
      apiVersions: ["*"]
      resources: [namespaces]
      resourceNames: [numaplane-system]
  validations:
  - expression: "false"
    reason: Forbidden
    message: >-
      kept on purpose, so that pipelines go on running without Trimtab. To remove it too, follow
      "Removing everything" in Trimtab's docs/install.md
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trimtab-guard
  labels:
    app.kubernetes.io/name: trimtab
  finalizers: [numaplane.numaproj.io/guard]
spec:
  policyName: trimtab-guard
  validationActions: [Deny]
