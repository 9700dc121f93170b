# The operator's image. Members' pods copy the agent from it too.
image:
  repository: drover.dev/drover
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Engine repositories, to which ":<spec.version>" is added.
images:
  redis: docker.io/library/redis
  valkey: docker.io/valkey/valkey
  zookeeper: docker.io/library/zookeeper
  elasticsearch: docker.elastic.co/elasticsearch/elasticsearch
  opensearch: docker.io/opensearchproject/opensearch
  gluster: drover.dev/gluster

gluster:
  # Namespaces that may hold GlusterPools. Each pool runs a privileged pod on every node, so list only those you trust.
  # While this is empty, the CSI driver is not installed.
  namespaces: []
  # The tag of images.gluster that mounts the pools on the nodes.
  clientVersion: "10.3"
  kubeletDir: /var/lib/kubelet

# The first two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
monitoring:
  podMonitors:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

clusterDomain: cluster.local
logLevel: info

# One replica leads; the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 96Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Replaces the default, which prefers different nodes and zones.
affinity: {}
podAnnotations: {}
podLabels: {}
