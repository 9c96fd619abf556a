{{- /* The namespace is no part of the release, so an uninstall leaves it. It is guarded all the same. */}}
{{- if not .Values.instance }}
{{- range include "trimtab.load" (list . "install/guard.yaml") | fromYamlArray }}
  {{- range dig "spec" "matchConstraints" "resourceRules" list . }}
    {{- if has "namespaces" .resources }}
      {{- $_ := set . "resourceNames" (list $.Release.Namespace) }}
    {{- end }}
  {{- end }}
  {{- include "trimtab.keptDocument" . }}
{{- end }}
{{- end }}
