apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: jobs
  namespace: batch
spec:
  auth:
    secretName: jobs-login
  config:
    maxmemory-policy: noeviction
  deletionPolicy: Retain
  distribution: Redis
  members: 3
  podTemplate:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                drover.dev/cluster: jobs
                drover.dev/group: redis
                drover.dev/kind: Redis
            topologyKey: rack
  sentinel:
    members: 5
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  drover.dev/cluster: jobs
                  drover.dev/group: sentinel
                  drover.dev/kind: Redis
              topologyKey: rack
  storage:
    size: 6Gi
  version: 7.2.4
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: scratch
spec:
  auth:
    disabled: true
  distribution: Redis
  members: 2
  sentinel:
    members: 3
  storage:
    ephemeral: true
  version: 7.2.11
# file1, document 1: dropped spec.redis.image: Drover runs the stock image, so only the version is kept
# file1, document 1: guessed spec.redis.image: has a suffix, without which the version is 7.2.4
# file1, document 1: guessed spec.sentinel: clients must ask Sentinels for the name in Drover's binding Secret, not for mymaster
# file1, document 1: guessed spec.redis.affinity.podAntiAffinity: a selector of the source's pods now selects the new cluster's group redis
# file1, document 1: dropped spec.sentinel.customConfig: is not carried over
# file1, document 1: dropped spec.redis.exporter: is not carried over
# file1, document 1: note the old cluster answers at rfs-jobs.batch.svc:26379, where Sentinels know it as mymaster, with the password in the Secret jobs-login, key password
# file1, document 2: guessed spec.redis.image: names no version, so the version is 7.2.11
# file1, document 2: guessed spec.redis.storage: gives the data no volume, so storage is ephemeral
# file1, document 2: guessed spec.sentinel: clients must ask Sentinels for the name in Drover's binding Secret, not for mymaster
# file1, document 2: guessed spec.auth.secretPath: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 2: note the old cluster answers at rfs-scratch:26379, where Sentinels know it as mymaster, with no password
