{{- if .Values.gluster.namespaces }}
# What serving claims needs beyond the role drover.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-gluster
  labels: {{- include "drover.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: {{ toJson .Values.gluster.namespaces }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-gluster
  labels: {{- include "drover.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-gluster}
subjects:
  - {kind: ServiceAccount, name: drover, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
