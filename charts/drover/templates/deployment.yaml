apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "drover.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "drover.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: drover
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: drover
          image: {{ include "drover.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - "--agent-image={{ include "drover.image" . }}"
            - "--agent-pull-policy={{ .Values.image.pullPolicy }}"
            {{- range $engine, $repository := .Values.images }}
            - "--image={{ $engine }}={{ $repository }}"
            {{- end }}
            {{- range .Values.gluster.namespaces }}
            - "--gluster-namespace={{ . }}"
            {{- end }}
            - "--gluster-client-image={{ required "images.gluster is required" .Values.images.gluster }}:{{ .Values.gluster.clientVersion }}"
            - "--gluster-priority-class={{ .Values.gluster.priorityClassName }}"
            {{- range .Values.imagePullSecrets }}
            - "--image-pull-secret={{ .name }}"
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - "--watch-namespace={{ . }}"
            {{- end }}
            - "--agent-rollouts={{ .Values.agentRollouts }}"
            - "--assigned-user={{ eq (toString .Values.assignedUser) "auto" | ternary (.Capabilities.APIVersions.Has "security.openshift.io/v1") .Values.assignedUser }}"
            - "--kubelet-dir={{ .Values.gluster.kubeletDir }}"
            - "--namespace={{ .Release.Namespace }}"
            - "--cluster-domain={{ .Values.clusterDomain }}"
            - "--leader-elect"
            - "--health-address=:8081"
            - "--metrics-address=:8080"
            - "--log-level={{ .Values.logLevel }}"
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- else }}
      # Only this revision counts, or the pods being replaced would push both new ones onto one free node.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $topology := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ $topology }}
                matchLabelKeys: [pod-template-hash]
                labelSelector:
                  matchLabels: {{- include "drover.selector" $ | nindent 20 }}
            {{- end }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
