apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: queue
  namespace: jobs
spec:
  auth:
    disabled: true
  distribution: Redis
  members: 2
  sentinel:
    members: 5
    podTemplate:
      spec:
        nodeSelector:
          pool: small
    resources:
      requests:
        cpu: 20m
  storage:
    ephemeral: true
  version: 7.2.5
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: queue
  namespace: other
spec:
  distribution: Redis
  members: 3
  sentinel:
    members: 3
  version: 7.2.11
# file1, document 1, item 1: dropped spec.redisSentinelConfig.masterGroupName: clients must ask Sentinels for the name in Drover's binding Secret
# file1, document 1, item 1: dropped spec.redisSentinelConfig.quorum: is not carried over
# file1, document 1, item 2: dropped spec.kubernetesConfig.image: Drover runs the stock image, so only the version is kept
# file1, document 1, item 2: guessed spec.kubernetesConfig.image: has a suffix, without which the version is 7.2.5
# file1, document 1, item 2: guessed spec.storage: gives the data no volume, so storage is ephemeral
# file1, document 1, item 2: guessed spec.kubernetesConfig.redisSecret.name: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 1, item 2: note the old cluster answers at queue-master.jobs.svc:6379, with no password
# file1, document 1, item 3: guessed spec.redisSentinelConfig.redisReplicationName: that RedisReplication is not in the input, so the Redis has 3 members and Drover's defaults; convert both together
# file1, document 1, item 3: guessed spec.kubernetesConfig.image: names no version, so the version is 7.2.11
# file1, document 1, item 3: guessed spec.clusterSize: Drover takes 3 to 9 here, so 1 became 3
# file1, document 1, item 3: guessed spec.kubernetesConfig.redisSecret.name: gives no login, but spec.redisSentinelConfig.redisReplicationName may, so Drover generates a password
# file1, document 1, item 3: dropped metadata.name: is not carried over
# file1, document 1, item 3: note the old cluster's address is unknown: the RedisReplication that these Sentinels watch is not in the input
