apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: logs
spec:
  distribution: OpenSearch
  version: 3.5.0
  resources:
    limits: {memory: 2Gi}
  storage: {size: 2Gi}
  nodeSets:
    - name: masters
      members: 3
      roles: [master]
    - name: data
      members: 2
      roles: [data, ingest]
      resources:
        limits: {memory: 4Gi}
      storage: {size: 50Gi}
