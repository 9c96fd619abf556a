# One instance of the operator. A further one needs only this directory: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: numaplane-system
labels:
- pairs:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: trimtab
  includeSelectors: true
resources:
- deployment.yaml
- disruption-budget.yaml
- service.yaml
