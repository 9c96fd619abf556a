# Lets Trimtab carry out NumaflowControllerRollouts. docs/controllers.md says what that grants.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
