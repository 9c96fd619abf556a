# Installs Numaflow's controller in this namespace. A new version here first drains the pipelines.
# It needs the kustomize component ../components/controller-rollouts, and a definition of the
# version in Trimtab's own namespace: docs/controllers.md shows both.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: NumaflowControllerRollout
metadata:
  name: numaflow-controller
spec:
  controller:
    version: 1.8.1
