apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: archive
spec:
  deletionPolicy: Delete
  distribution: Elasticsearch
  keystore:
  - secretName: bucket-keys
  nodeSets:
  - members: 1
    name: masters
    resources:
      limits:
        memory: 2Gi
      requests:
        memory: 2Gi
    roles:
    - master
    - ml
    - remote_cluster_client
  - members: 2
    name: data
    resources:
      limits:
        memory: 2Gi
      requests:
        memory: 2Gi
    roles:
    - data
    - ingest
    - remote_cluster_client
    - transform
  - members: 4
    name: data-2
    resources:
      limits:
        memory: 2Gi
      requests:
        memory: 2Gi
    roles:
    - data
    - ingest
    - remote_cluster_client
    - transform
  version: 9.5.6
---
apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: traces
spec:
  auth:
    disabled: true
  deletionPolicy: Retain
  distribution: Elasticsearch
  expose:
    type: LoadBalancer
  keystore:
  - secretName: mail
  nodeSets:
  - config:
      cluster.routing.allocation.awareness.attributes: zone,rack
    members: 3
    name: core
    resources:
      limits:
        memory: 2Gi
      requests:
        memory: 2Gi
    roles:
    - master
    - data_hot
    - data_content
    storage:
      className: fast
      size: 90Gi
  - members: 2
    name: front
    podTemplate:
      spec:
        containers:
        - env:
          - name: ES_JAVA_OPTS
            value: -Xmx3g
          name: engine
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              drover.dev/cluster: traces
              drover.dev/group: search-front
              drover.dev/kind: SearchCluster
          maxSkew: 1
          topologyKey: rack
          whenUnsatisfiable: ScheduleAnyway
    resources:
      limits:
        memory: 5Gi
    roles: []
    storage:
      ephemeral: true
  version: 9.1.2
# file1, document 1: guessed apiVersion: is absent, so the group is taken to be elasticsearch.k8s.elastic.co
# file1, document 1: guessed spec.nodes[0].name: is absent, so the name is masters
# file1, document 1: guessed spec.nodes[1].name: is absent, so the name is data
# file1, document 1: guessed spec.nodes[2].name: is absent, so the name is data-2
# file1, document 1: guessed spec.nodes[0].podTemplate: gives no resources, so the set has ECK's default of 2Gi of memory
# file1, document 1: guessed spec.nodes[1].podTemplate: gives no resources, so the set has ECK's default of 2Gi of memory
# file1, document 1: guessed spec.nodes[2].podTemplate: gives no resources, so the set has ECK's default of 2Gi of memory
# file1, document 1: guessed spec.auth: Drover generates a password for the user admin, in place of that for elastic
# file1, document 1: guessed spec.volumeClaimDeletePolicy: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 1: guessed spec.version: Drover runs Elasticsearch from 7.17 on, not 6.8.2, so the version is 9.5.6
# file1, document 1: dropped spec.version: the image goes with the old version
# file1, document 2: dropped spec.nodeSets[0].config.node.roles[3]: Drover has no role "voting_only" for Elasticsearch
# file1, document 2: guessed spec.nodeSets[0].config.xpack.security.enabled: became auth.disabled, which turns off the login and TLS of the whole cluster
# file1, document 2: guessed spec.nodeSets[0].podTemplate: gives no resources, so the set has ECK's default of 2Gi of memory
# file1, document 2: guessed spec.nodeSets[1].podTemplate.spec.topologySpreadConstraints: a selector of the source's pods now selects the new cluster's group search-front
# file1, document 2: dropped spec.nodeSets[1].podTemplate.spec.initContainers[0]: has no image of its own
# file1, document 2: dropped spec.nodeSets[0].config.cluster.name: "cluster.name" is owned by Drover and cannot be set
# file1, document 2: dropped spec.secureSettings[0].entries: is not carried over
# file1, document 2: dropped spec.nodeSets[0].volumeClaimTemplates[0]: is not carried over
