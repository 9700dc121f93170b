{{- if .Values.gluster.namespaces }}
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: gluster.drover.dev
  labels: {{- include "drover.csiLabels" . | nindent 4 }}
spec:
  attachRequired: false
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: drover-csi
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.csiLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "drover.csiSelector" . | nindent 6 }}
  # Mounts outlive the plugin, so many nodes can change at once.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 34%}
  template:
    metadata:
      labels: {{- merge (include "drover.csiLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # To find the containers whose mounts died with a mounter.
      hostPID: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: csi
          image: {{ include "drover.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/drover-csi]
          args:
            - "--node-name=$(NODE_NAME)"
            - "--kubelet-dir={{ .Values.gluster.kubeletDir }}"
            - "--health-address=:8081"
            - "--log-level={{ .Values.logLevel }}"
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: health, containerPort: 8081}
          # Ready means that the kubelet has registered the plugin.
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 24Mi}
          securityContext:
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: kubelet
              mountPath: {{ .Values.gluster.kubeletDir | quote }}
              mountPropagation: Bidirectional
      volumes:
        - name: kubelet
          hostPath:
            path: {{ .Values.gluster.kubeletDir | quote }}
            type: Directory
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ .Values.gluster.priorityClassName | default .Values.priorityClassName | quote }}
{{- end }}
