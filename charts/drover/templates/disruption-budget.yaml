# maxUnavailable lets a drain finish even with one replica, and a broken pod never holds one up.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "drover.selector" . | nindent 6 }}
