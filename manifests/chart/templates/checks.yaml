{{- /* Rules between values. The schema could refuse the same, but could not say why. */}}
{{- if .Values.instance }}
  {{- if not .Values.watchNamespaces }}
    {{- fail "instance needs watchNamespaces, as no two instances may serve the same namespace" }}
  {{- end }}
  {{- range $name, $value := merge (pick .Values "settings" "controllerRollouts" "extraRules") (omit .Values.monitoring "labels") }}
    {{- if $value }}
      {{- fail (printf "%s holds for all instances: set it on the release that has no `instance`" $name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $label, $_ := include "trimtab.selector" . | fromYaml }}
  {{- if hasKey ($.Values.podLabels | default dict) $label }}
    {{- fail (printf "podLabels cannot set %s, by which the Deployment selects its pods" $label) }}
  {{- end }}
{{- end }}
