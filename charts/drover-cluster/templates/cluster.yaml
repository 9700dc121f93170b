{{- include "drover-cluster.refuseRounded" (dict "path" "spec" "value" .Values.spec) -}}
apiVersion: drover.dev/v1
kind: {{ .Values.kind }}
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- with .Values.labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml .Values.spec | nindent 2 }}
