apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: trimtab
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
  endpoints:
  - port: metrics
    interval: 30s
    # Or the label `namespace` would be the operator's, and not the rollout's.
    honorLabels: true
