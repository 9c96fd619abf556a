{{- /* They are templates, since Helm never upgrades what is in a chart's crds/. */}}
{{- if not .Values.instance }}
{{- range $path, $_ := .Files.Glob "base/crds/*.yaml" }}
  {{- range include "trimtab.load" (list $ (trimPrefix "base/" $path)) | fromYamlArray }}
    {{- include "trimtab.keptDocument" . }}
  {{- end }}
{{- else }}
  {{- include "trimtab.missing" "base/crds" }}
{{- end }}
{{- end }}
