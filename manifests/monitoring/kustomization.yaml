# For a cluster with the Prometheus Operator: kubectl apply -k manifests/monitoring. Add the labels
# by which your Prometheus selects its ServiceMonitors and rules.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: numaplane-system
labels:
- pairs:
    app.kubernetes.io/name: trimtab
resources:
- alerts.yaml
- service-monitor.yaml
configMapGenerator:
- name: trimtab-dashboard
  files:
  - trimtab.json=dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1" # for Grafana's sidecar
