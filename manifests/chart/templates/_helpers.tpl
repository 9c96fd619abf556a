{{/* Flux's copy of a Git repository has no symbolic links, and a checkout on Windows may not. */}}
{{- define "trimtab.missing" }}
{{- fail (printf "%s is missing, so this copy of the chart has lost its symbolic links. Run `helm package` in a clone that has them, and install that archive." .) }}
{{- end }}

{{/*
The objects in a file of base/, as a YAML list. Takes the root context and the file's path. The file
is read and not rendered, so the braces in CRDs and alerts stay as they are.
*/}}
{{- define "trimtab.load" -}}
{{- $path := printf "base/%s" (last .) }}
{{- $text := (first .).Files.Get $path }}
{{- if not $text }}
  {{- include "trimtab.missing" $path }}
{{- end }}
{{- $objects := list }}
{{- range regexSplit "(?m)^---\r?$" $text -1 }}
  {{- $objects = append $objects (fromYaml .) }}
{{- end }}
{{- toYaml $objects }}
{{- end }}

{{/* An object as a document of the output. */}}
{{- define "trimtab.document" }}
---
{{ toYaml . }}
{{- end }}

{{/* The same, for an object that outlives an uninstall, whichever deployer does that. */}}
{{- define "trimtab.keptDocument" }}
{{- $annotations := dict
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "helm.sh/resource-policy" "keep"
  "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- include "trimtab.document" (merge . (dict "metadata" (dict "annotations" $annotations))) }}
{{- end }}

{{/*
Names do not follow the release's. The CRDs allow one install in a cluster, and with the names and
selectors of the kustomize install, a release can take that over.
*/}}
{{- define "trimtab.suffix" -}}
{{- with .Values.instance }}-{{ . }}{{ end }}
{{- end }}

{{- define "trimtab.selector" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: trimtab{{ include "trimtab.suffix" . }}
{{- end }}

{{/* The object in a file of base/operator/, as this instance's. Takes what trimtab.load does. */}}
{{- define "trimtab.loadOwn" -}}
{{- $root := first . }}
{{- $object := include "trimtab.load" . | fromYamlArray | first }}
{{- $metadata := dict
  "name" (print $object.metadata.name (include "trimtab.suffix" $root))
  "namespace" $root.Release.Namespace
  "labels" (include "trimtab.selector" $root | fromYaml) }}
{{- toYaml (mergeOverwrite $object (dict "metadata" $metadata)) }}
{{- end }}
