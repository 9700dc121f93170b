apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: locks-drover
  namespace: infra
spec:
  auth: {}
  deletionPolicy: Delete
  members: 5
  storage:
    size: 4Gi
  version: 3.8.4
---
apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: texts
spec:
  deletionPolicy: Retain
  distribution: Elasticsearch
  nodeSets:
  - members: 3
    name: lead
    roles:
    - master
    storage:
      size: 2Gi
  - members: 4
    name: store
    resources:
      limits:
        memory: 4Gi
    roles:
    - data
    - transform
    storage:
      size: 50Gi
  - members: 1
    name: front
    roles:
    - ingest
    storage:
      ephemeral: true
  version: 8.19.19
# file1: skipped Cluster events: not converted, since Drover does not run its engine
# file1, document 1: guessed metadata.name: became locks-drover, since the old cluster's objects have the name locks-zookeeper, which Drover's would need
# file1, document 1: guessed spec: does not show whether the add-on demands a login, so Drover generates a password; auth.disabled lets clients in without
# file1, document 1: dropped spec.componentSpecs[0].volumeClaimTemplates[1]: is not carried over
# file1, document 1: note the old cluster answers at locks-zookeeper.infra.svc:2181, but the input does not show whether it has a password, or in which Secret
# file1, document 2: guessed spec.componentSpecs[3].volumeClaimTemplates: gives the data no volume, so storage is ephemeral
# file1, document 2: guessed spec.componentSpecs[1].serviceVersion: names only a series, so the version is 8.19.19
# file1, document 2: dropped metadata.annotations.kubeblocks.io/extra-env: only its mode and roles are carried over
# file1, document 2: guessed spec: does not show whether the add-on demands a login, so Drover generates a password; auth.disabled lets clients in without
# file1, document 2: guessed spec.terminationPolicy: Drover does not block deletion, so deletionPolicy is Retain
# file1, document 2: dropped spec.componentSpecs[0]: is not carried over
