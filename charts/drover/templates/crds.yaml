{{- /* Templates, so that upgrades reach them. Kept on uninstall, since deleting a CRD deletes its clusters. */}}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata "labels" (include "drover.labels" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
