apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: tokens
spec:
  config:
    hz: 30
    notify-keyspace-events: ""
    save: 900 1 60 500
  deletionPolicy: Delete
  distribution: Valkey
  expose:
    type: NodePort
  members: 1
  podTemplate:
    spec:
      initContainers:
      - args:
        - --quick
        image: example.com/prepare:3
        name: init
  storage:
    size: 1Gi
  version: 8.1.4
---
apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  name: redis-cluster
spec:
  auth:
    disabled: true
  config:
    appendonly: false
    save: ""
  deletionPolicy: Delete
  distribution: Redis
  membersPerShard: 2
  shards: 5
  storage:
    size: 1Gi
  version: 7.2.11
# file1, document 1: note read as values of ot/redis, over that chart's defaults
# file1, document 1: dropped redisStandalone.image: Drover runs the stock image, so only the version is kept
# file1, document 1: guessed redisStandalone.tag: names only a series, so the version is 8.1.4
# file1, document 1: dropped externalConfig.data: line 9 has no value
# file1, document 1: guessed initContainer.name: is absent, so the name is init
# file1, document 1: guessed storageSpec.keepAfterDelete: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 1: guessed redisStandalone.redisSecret.secretName: gives no login, but externalConfig.data may, so Drover generates a password
# file1, document 1: dropped externalConfig.data: "hz" is set more than once, and only its last value is kept
# file1, document 1: dropped externalConfig.data: "requirepass" may hold a secret, which is never printed; put it in a Secret
# file1, document 1: dropped externalConfig.data: "user" is owned by Drover and cannot be set
# file1, document 1: note the old cluster answers at tokens:6379, but the input does not show whether it has a password, or in which Secret
# file1, document 2: note read as values of ot/redis-cluster, over that chart's defaults
# file1, document 2: guessed redisCluster.name: is absent, so the name is redis-cluster
# file1, document 2: guessed redisCluster.clusterSize: is taken for leaders and followers, though some releases of the chart set their replicas to 3
# file1, document 2: guessed storageSpec.keepAfterDelete: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 2: guessed redisCluster.redisSecret.secretName: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 2: guessed redisCluster.tag: Drover runs Redis from 7.0 on, not 6.2.9, so the version is 7.2.11
# file1, document 2: note the old cluster's address is unknown: its Service is named after the Helm release, which values do not hold; give that with --name
