{{- if .Values.monitoring.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "drover.labels" . | fromYaml) (.Values.monitoring.alerts.labels | default dict) | toYaml | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
