{{- if not .Values.watchNamespaces }}
{{- /* Adds Drover's kinds to Kubernetes' own view, edit and admin roles. Nobody but the operator writes status. */}}
{{- $readable := list }}
{{- $writable := list }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := ($.Files.Get $path | fromYaml).spec }}
{{- $readable = append $readable (printf "%s/status" $crd.names.plural) }}
{{- $writable = append $writable $crd.names.plural }}
{{- if (first $crd.versions).subresources.scale }}
{{- $writable = append $writable (printf "%s/scale" $crd.names.plural) }}
{{- end }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-view
  labels: {{- include "drover.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [drover.dev]
    resources: {{ concat $writable $readable | toJson }}
    verbs: [get, list, watch]
  # The kubectl plugin reads the Lease to tell whether an operator runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [drover]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-edit
  labels: {{- include "drover.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [drover.dev]
    resources: {{ toJson $writable }}
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [drover]
    verbs: [get]
{{- end }}
