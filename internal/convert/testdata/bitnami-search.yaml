apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: elasticsearch
spec:
  auth:
    key: elasticsearch-password
    secretName: logs-login
  config:
    node.store.allow_mmap: false
  deletionPolicy: Retain
  distribution: Elasticsearch
  nodeSets:
  - members: 3
    name: master
    podTemplate:
      spec:
        containers:
        - env:
          - name: TZ
            value: UTC
          name: engine
    resources:
      limits:
        cpu: 750m
        memory: 768Mi
      requests:
        cpu: 500m
        memory: 512Mi
    roles:
    - master
    storage:
      size: 8Gi
  - members: 4
    name: data
    podTemplate:
      spec:
        containers:
        - env:
          - name: TZ
            value: UTC
          - name: ES_JAVA_OPTS
            value: -Xms4g -Xmx4g
          name: engine
    resources:
      requests:
        memory: 8Gi
    roles:
    - data
    - ingest
    storage:
      size: 200Gi
  - members: 2
    name: coordinating
    podTemplate:
      spec:
        containers:
        - env:
          - name: TZ
            value: UTC
          name: engine
    resources:
      limits:
        cpu: 750m
        memory: 768Mi
      requests:
        cpu: 500m
        memory: 512Mi
    roles: []
    storage:
      ephemeral: true
  plugins:
  - analysis-icu
  - repository-s3
  version: 9.1.2
---
apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: opensearch
spec:
  auth:
    disabled: true
  deletionPolicy: Retain
  distribution: OpenSearch
  nodeSets:
  - members: 1
    name: master
    resources:
      limits:
        cpu: 750m
        memory: 1536Mi
      requests:
        cpu: 500m
        memory: 1Gi
    storage:
      size: 8Gi
  version: 3.2.0
# file1, document 1: note read as values of bitnami/elasticsearch, over that chart's defaults
# file1, document 1: guessed --name: is absent, so the name is elasticsearch
# file1, document 1: guessed image.tag: is absent, so the version is 9.1.2, which a recent release of the chart runs; set the one that you run
# file1, document 1: dropped security.tls: Drover issues its own certificates
# file1, document 1: guessed security.enabled: clients log in as the user admin, over TLS
# file1, document 1: dropped ingest: makes no pods
# file1, document 1: guessed {master, coordinating}.resources: is absent, so the chart's preset small holds, which limits memory to 768Mi
# file1, document 1: dropped global: is not carried over
# file1, document 2: note read as values of bitnami/opensearch, over that chart's defaults
# file1, document 2: guessed --name: is absent, so the name is opensearch
# file1, document 2: guessed image.tag: is absent, so the version is 3.2.0, which a recent release of the chart runs; set the one that you run
# file1, document 2: dropped data, coordinating, ingest: makes no pods
# file1, document 2: guessed master.resources: is absent, so the chart's preset medium holds, which limits memory to 1536Mi
# file1, document 2: guessed security.enabled: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 2: dropped dashboards: is not carried over
