# The whole install: kubectl apply -k manifests. docs/install.md shows how to name your own image.
#
# The ConfigMap numaplane-controller-config is left to you. Applying any object of that name would
# erase the settings of a Numaplane install, and yours at each upgrade. Without one the defaults
# hold; examples/config-global.yaml has them all.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds/isbservicerollouts.yaml
- crds/monovertexrollouts.yaml
- crds/numaflowcontrollerrollouts.yaml
- crds/numaflowcontrollers.yaml
- crds/pipelinerollouts.yaml
- crds/rolloutpolicies.yaml
- install/guard.yaml
- install/namespace.yaml
- install/rbac.yaml
- install/user-roles.yaml
- operator
configurations:
- kustomizeconfig.yaml
# What outlives an uninstall. Deployers that heed these leave it alone, and never meet the guard.
patches:
- target:
    kind: CustomResourceDefinition|Namespace|ValidatingAdmissionPolicy|ValidatingAdmissionPolicyBinding
  patch: |
    apiVersion: v1
    kind: Any
    metadata:
      name: any
      annotations:
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
