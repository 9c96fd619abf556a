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
- install/namespace.yaml
- install/rbac.yaml
- install/user-roles.yaml
- operator
