{{- $budget := include "trimtab.loadOwn" (list . "operator/disruption-budget.yaml") | fromYaml }}
{{- $_ := set $budget.spec.selector "matchLabels" (include "trimtab.selector" . | fromYaml) }}
{{- include "trimtab.document" $budget }}
