{{- $monitoring := .Values.monitoring }}
{{- range $switch, $path := dict "alerts" "monitoring/alerts.yaml" "serviceMonitor" "monitoring/service-monitor.yaml" }}
  {{- if get $monitoring $switch }}
    {{- $object := include "trimtab.load" (list $ $path) | fromYamlArray | first }}
    {{- $labels := merge (dict "app.kubernetes.io/name" "trimtab") ($monitoring.labels | default dict) }}
    {{- $_ := merge $object.metadata (dict "namespace" $.Release.Namespace "labels" $labels) }}
    {{- include "trimtab.document" $object }}
  {{- end }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: trimtab-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trimtab
    grafana_dashboard: "1"
data:
  trimtab.json: |
    {{- .Files.Get "base/monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
