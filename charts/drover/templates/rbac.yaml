apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
{{- $rules := (.Files.Get "generated/role.yaml" | fromYaml).rules | required "generated/role.yaml has no rules; run 'make generate'" }}
{{- if and .Values.watchNamespaces .Values.gluster.namespaces }}
{{- fail "gluster.namespaces needs rights to PersistentVolumes and StorageClasses, which an install with watchNamespaces does not have" }}
{{- end }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $kind := $namespace | empty | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: drover
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "drover.labels" $ | nindent 4 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: drover
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "drover.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: drover}
subjects:
  - {kind: ServiceAccount, name: drover, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
