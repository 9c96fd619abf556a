{{- $deployment := include "trimtab.loadOwn" (list . "operator/deployment.yaml") | fromYaml }}
{{- $selector := include "trimtab.selector" . | fromYaml }}
{{- $_ := set $deployment.spec "replicas" .Values.replicas }}
{{- $_ = set $deployment.spec.selector "matchLabels" $selector }}

{{- $pod := $deployment.spec.template }}
{{- $_ = merge $pod.metadata.labels $selector (.Values.podLabels | default dict) }}
{{- with .Values.podAnnotations }}
  {{- $_ = set $pod.metadata "annotations" . }}
{{- end }}
{{- range $pod.spec.topologySpreadConstraints }}
  {{- $_ = set .labelSelector "matchLabels" $selector }}
{{- end }}
{{- $_ = mergeOverwrite $pod.spec.nodeSelector (.Values.nodeSelector | default dict) }}
{{- range $field := list "affinity" "imagePullSecrets" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
  {{- with get $.Values $field }}
    {{- $_ = set $pod.spec $field . }}
  {{- end }}
{{- end }}

{{- $container := first $pod.spec.containers }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- $_ = set $container "image" (list $image .Values.image.digest | compact | join "@") }}
{{- $_ = set $container "imagePullPolicy" .Values.image.pullPolicy }}
{{- $_ = set $container "resources" (.Values.resources | default dict) }}
{{- $_ = set $container "env" (concat $container.env (.Values.env | default list)) }}

{{- $flags := deepCopy (.Values.flags | default dict) }}
{{- if .Values.instance }}
  {{- $_ = set $flags "leaseName" ($flags.leaseName | default $deployment.metadata.name) }}
{{- end }}
{{- $args := $container.args }}
{{- range $name, $value := $flags }}
  {{- if $value }}
    {{- $args = append $args (printf "--%s=%s" (kebabcase $name) $value) }}
  {{- end }}
{{- end }}
{{- range .Values.watchNamespaces }}
  {{- $args = append $args (printf "--watch-namespace=%s" .) }}
{{- end }}
{{- $_ = set $container "args" $args }}

{{- include "trimtab.document" $deployment }}
