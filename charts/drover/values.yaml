# The operator's image. Members' pods copy the agent from it too.
image:
  repository: localhost/drover
  tag: dev
  pullPolicy: IfNotPresent
# Members' pods name these too. Copy them into each namespace that has a cluster.
imagePullSecrets: []

# How many clusters at a time restart for the agent of a new Drover. 0 holds that back.
agentRollouts: 3
# With namespaces here, the operator works only in them, with Roles and no ClusterRole.
watchNamespaces: []
# Leaves the uid and fsGroup of members to the platform. "auto" does that on OpenShift.
assignedUser: auto

# Engine repositories, to which ":<spec.version>" is added.
images:
  redis: docker.io/library/redis
  valkey: docker.io/valkey/valkey
  zookeeper: docker.io/library/zookeeper
  elasticsearch: docker.elastic.co/elasticsearch/elasticsearch
  opensearch: docker.io/opensearchproject/opensearch
  gluster: localhost/gluster

gluster:
  # Namespaces that may hold GlusterPools. Each pool runs a privileged pod on every node, so list only those you trust.
  # While this is empty, the CSI driver is not installed.
  namespaces: []
  # The tag of images.gluster that mounts the pools on the nodes.
  clientVersion: "10.3"
  kubeletDir: /var/lib/kubelet
  # Of the mounters and the CSI plugin, which must outlast the pods that use them.
  priorityClassName: system-node-critical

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
