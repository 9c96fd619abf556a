apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rollouts.yaml
components:
- ../../kustomize
images:
- name: map-cat
  newName: quay.io/numaio/numaflow-go/map-cat
  newTag: stable
