{{- /* Even an empty ConfigMap of this name would erase Numaplane's settings. */}}
{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: numaplane-controller-config
  namespace: {{ quote $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: trimtab
data:
  config.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
