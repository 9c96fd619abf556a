{{- $service := include "trimtab.loadOwn" (list . "operator/service.yaml") | fromYaml }}
{{- $_ := set $service.spec "selector" (include "trimtab.selector" . | fromYaml) }}
{{- include "trimtab.document" $service }}
