apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: logs
spec:
  auth:
    key: admin
    secretName: logs-admin
  deletionPolicy: Retain
  distribution: OpenSearch
  keystore:
  - secretName: bucket-keys
  nodeSets:
  - config:
      indices.query.bool.max_clause_count: 2048
    members: 3
    name: master
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  drover.dev/cluster: logs
                  drover.dev/group: search-master
                  drover.dev/kind: SearchCluster
              topologyKey: kubernetes.io/hostname
        containers:
        - env:
          - name: OPENSEARCH_JAVA_OPTS
            value: -Xmx512M -Xms512M
          name: engine
    resources:
      requests:
        cpu: "1"
        memory: 100Mi
    roles:
    - master
    storage:
      size: 8Gi
  - config:
      indices.query.bool.max_clause_count: 2048
    members: 2
    name: hot
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  drover.dev/cluster: logs
                  drover.dev/group: search-hot
                  drover.dev/kind: SearchCluster
              topologyKey: kubernetes.io/hostname
        containers:
        - env:
          - name: OPENSEARCH_JAVA_OPTS
            value: -Xms2g -Xmx2g
          name: engine
    resources:
      requests:
        cpu: "1"
        memory: 4Gi
    roles:
    - data
    - ingest
    storage:
      size: 100Gi
  plugins:
  - repository-s3
  version: 2.19.1
# file1, document 1 + file1, document 2: note read as values of opensearch/opensearch, over that chart's defaults
# file1, document 1 + file1, document 2: dropped config.opensearch.yml.plugins.security.allow_unsafe_democertificates: Drover sets up security itself, with none of the demo's certificates and users
# file1, document 1 + file1, document 2: dropped config.opensearch.yml.{cluster.name, network.host}: is owned by Drover and cannot be set
# file1, document 1 + file1, document 2: dropped config.opensearch.yml.plugins.security.ssl.http.pemkey_password: may hold a secret, which is never printed; put it in a Secret
# file1, document 1 + file1, document 3: note read as values of opensearch/opensearch, over that chart's defaults
# file1, document 1 + file1, document 3: dropped config.opensearch.yml.plugins.security.allow_unsafe_democertificates: Drover sets up security itself, with none of the demo's certificates and users
# file1, document 1 + file1, document 3: dropped config.opensearch.yml.{cluster.name, network.host}: is owned by Drover and cannot be set
# file1, document 1 + file1, document 3: dropped config.opensearch.yml.plugins.security.ssl.http.pemkey_password: may hold a secret, which is never printed; put it in a Secret
