apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: catalogue
spec:
  auth:
    secretName: catalogue-admin
  config:
    indices.query.bool.max_clause_count: 4096
  distribution: OpenSearch
  keystore:
  - secretName: bucket-keys
  nodeSets:
  - members: 3
    name: managers
    roles:
    - master
    storage:
      size: 30Gi
  - members: 2
    name: shelves
    podTemplate:
      spec:
        containers:
        - env:
          - name: OPENSEARCH_JAVA_OPTS
            value: -Xmx2g
          name: engine
    roles:
    - data
    storage:
      className: fast
      size: 70Gi
  plugins:
  - analysis-icu
  podTemplate:
    spec:
      imagePullSecrets:
      - name: mirror
  version: 2.17.1
# file1, document 1: dropped spec.general.pluginsList[1]: may hold a secret, which is never printed; put it in a Secret
# file1, document 1: guessed spec.nodePools[0].persistence.emptyDir: masters need volumes, so this set has them
# file1, document 1: dropped spec.dashboards: is not carried over
