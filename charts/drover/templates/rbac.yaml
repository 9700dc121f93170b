apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover
  labels: {{- include "drover.labels" . | nindent 4 }}
rules: {{- (.Files.Get "generated/role.yaml" | fromYaml).rules | required "generated/role.yaml has no rules; run 'make generate'" | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover
  labels: {{- include "drover.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover}
subjects:
  - {kind: ServiceAccount, name: drover, namespace: {{ .Release.Namespace | quote }}}
