{{/* Helm reads numbers in values files as floats, which have silently lost digits from 2^53 on. */}}
{{- define "drover-cluster.refuseRounded" }}
{{- if or (kindIs "map" .value) (kindIs "slice" .value) }}
{{- range $key, $value := .value }}
{{- include "drover-cluster.refuseRounded" (dict "path" (printf "%s.%v" $.path $key) "value" $value) }}
{{- end }}
{{- else if kindIs "float64" .value }}
{{- if or (ge .value 9007199254740992.0) (le .value -9007199254740992.0) }}
{{- fail (printf "%s is too large for Helm to keep exact; put it in quotes" .path) }}
{{- end }}
{{- end }}
{{- end }}
