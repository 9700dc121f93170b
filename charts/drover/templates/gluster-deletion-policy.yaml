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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: drover-gluster-namespaces
  labels: {{- include "drover.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: drover.dev/v1, kind: GlusterPool}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        resourceNames: {{ toJson .Values.gluster.namespaces }}
        operations: [DELETE]
  validations:
    - expression: >-
        params.metadata.namespace != request.name || !has(params.status) || !has(params.status.claims) || params.status.claims == 0
      reason: Forbidden
      messageExpression: >-
        'GlusterPool ' + params.metadata.name + ' holds the files of PersistentVolumes, which would go with its namespace; ' +
        'first delete their claims, and any of them that is retained'
{{- range .Values.gluster.namespaces }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: drover-gluster-namespace-{{ . }}
  labels: {{- include "drover.labels" $ | nindent 4 }}
spec:
  policyName: drover-gluster-namespaces
  paramRef: {namespace: {{ . | quote }}, selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- end }}
{{- end }}
