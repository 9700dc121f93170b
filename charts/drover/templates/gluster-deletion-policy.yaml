{{- if .Values.gluster.namespaces }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drover-gluster-deletion
  labels: {{- include "drover.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [drover.dev]
        apiVersions: ["*"]
        resources: [glusterpools]
        operations: [DELETE]
  validations:
    - expression: >-
        !has(oldObject.status) || !has(oldObject.status.claims) || oldObject.status.claims == 0 ||
        !has(request.options) || !has(request.options.propagationPolicy) || request.options.propagationPolicy != 'Foreground'
      reason: Forbidden
      message: >-
        this pool still serves volumes, and foreground deletion would remove its pods at once despite its finalizer;
        delete its claims first, or use --cascade=background, which waits for them
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drover-gluster-deletion
  labels: {{- include "drover.labels" . | nindent 4 }}
spec:
  policyName: drover-gluster-deletion
  validationActions: [Deny]
{{- end }}
