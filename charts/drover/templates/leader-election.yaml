apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drover-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [drover]
    verbs: [get, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drover-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: drover-leader-election}
subjects:
  - {kind: ServiceAccount, name: drover, namespace: {{ .Release.Namespace | quote }}}
