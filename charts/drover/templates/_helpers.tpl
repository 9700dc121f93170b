{{/* One Drover serves a whole Kubernetes cluster, so its objects have fixed names. */}}
{{- define "drover.selector" -}}
app.kubernetes.io/name: drover
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "drover.labels" -}}
{{ include "drover.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "drover.csiSelector" -}}
app.kubernetes.io/name: drover-csi
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "drover.csiLabels" -}}
{{ merge (include "drover.csiSelector" . | fromYaml) (include "drover.labels" . | fromYaml) | toYaml }}
{{- end }}

{{- define "drover.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end }}
