apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  name: scores
spec:
  auth:
    secretName: scores-login
  deletionPolicy: Retain
  distribution: Redis
  membersPerShard: 2
  resources:
    limits:
      cpu: "1"
      memory: 6Gi
  shards: 7
  storage:
    size: 9Gi
  tls:
    enabled: true
  version: 8.8.0
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: limits
spec:
  deletionPolicy: Delete
  distribution: Redis
  members: 4
  podTemplate:
    spec:
      nodeSelector:
        pool: memory
      tolerations:
      - key: cache
        operator: Exists
  sentinel:
    members: 5
    podTemplate:
      spec:
        tolerations:
        - key: cache
          operator: Exists
  storage:
    ephemeral: true
  version: 7.0.6
# file1, document 1: guessed spec.shardings[0].template.serviceVersion: names only a series, so the version is 8.8.0
# file1, document 1: guessed spec.terminationPolicy: Drover does not block deletion, so deletionPolicy is Retain
# file1, document 1: dropped spec.shardings[0].template.systemAccounts[0].secretRef.namespace: the Secret must be in the cluster's namespace
# file1, document 1: note the old cluster's address is unknown: KubeBlocks gives each shard, and so its Service, a random name
# file1, document 3: guessed apiVersion: is absent, so the group is taken to be operations.kubeblocks.io
# file1, document 3: dropped spec.verticalScaling[1]: its component is not in the result
# file1, document 4: guessed apiVersion: is absent, so the group is taken to be operations.kubeblocks.io
# file1, document 5: guessed apiVersion: is absent, so the group is taken to be operations.kubeblocks.io
# file1, document 5: dropped spec: has begun or ended, so the Cluster already shows what came of it
# file1, document 5: dropped status: is not carried over
# file1, document 6: guessed apiVersion: is absent, so the group is taken to be operations.kubeblocks.io
# file1, document 6: dropped spec: its Cluster is not in the input; convert both together
# file1, document 7: guessed spec.componentSpecs[1].volumeClaimTemplates: gives the data no volume, so storage is ephemeral
# file1, document 7: guessed spec.componentSpecs[1].systemAccounts: names no Secret for the user default, so Drover generates a new password
# file1, document 7: dropped spec.componentSpecs[2]: is not carried over
# file1, document 7: note the old cluster answers at limits-main-redis:6379, with the password in the Secret limits-main-account-default, key password
