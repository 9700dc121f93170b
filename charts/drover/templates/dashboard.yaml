{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: drover-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "drover.labels" . | fromYaml) (.Values.monitoring.dashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  drover.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
