{{- if .Values.monitoring.podMonitors.enabled }}
{{- $labels := merge (include "drover.labels" . | fromYaml) (.Values.monitoring.podMonitors.labels | default dict) | toYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "drover.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.monitoring.podMonitors.interval }}
      # The label namespace must stay the cluster's, and not become the operator's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: drover}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: drover-members
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchExpressions:
      - {key: drover.dev/kind, operator: Exists}
  podMetricsEndpoints:
    - port: drover-metrics
      interval: {{ .Values.monitoring.podMonitors.interval }}
      # Prefixed, since the search engines' metrics have their own labels cluster and name.
      relabelings:
        - {action: replace, targetLabel: job, replacement: drover-members}
        - {action: replace, targetLabel: drover_kind, sourceLabels: [__meta_kubernetes_pod_label_drover_dev_kind]}
        - {action: replace, targetLabel: drover_cluster, sourceLabels: [__meta_kubernetes_pod_label_drover_dev_cluster]}
{{- end }}
