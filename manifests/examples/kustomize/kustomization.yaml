# Teaches kustomize where a rollout names images and other objects, so that `images:`, generated
# names and `namePrefix` reach into it. Copy this directory into your repository, and list it under
# `components:`. Trimtab's docs/kustomize.md says more.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
- rollout-fields.yaml
