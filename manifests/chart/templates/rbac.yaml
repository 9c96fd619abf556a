{{- if not .Values.instance }}
{{- $paths := list "install/rbac.yaml" "install/user-roles.yaml" }}
{{- if .Values.controllerRollouts }}
  {{- $paths = append $paths "controller-rollouts/rbac.yaml" }}
{{- end }}
{{- range $paths }}
  {{- range include "trimtab.load" (list $ .) | fromYamlArray }}
    {{- range prepend (.subjects | default list) .metadata }}
      {{- if .namespace }}
        {{- $_ := set . "namespace" $.Release.Namespace }}
      {{- end }}
    {{- end }}
    {{- if and (eq .kind "ClusterRole") (eq .metadata.name "trimtab") }}
      {{- $_ := set . "rules" (concat .rules ($.Values.extraRules | default list)) }}
    {{- end }}
    {{- include "trimtab.document" . }}
  {{- end }}
{{- end }}
{{- end }}
