# Teaches kustomize's `images:` where the images of a rollout are. Copy this directory into
# your repository, and list it under `components:`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
- rollout-images.yaml
