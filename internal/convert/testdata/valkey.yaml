apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  name: feeds
  namespace: news
spec:
  auth:
    key: default
    secretName: feeds-users
  config:
    maxmemory-policy: allkeys-lfu
  deletionPolicy: Delete
  distribution: Valkey
  membersPerShard: 3
  podTemplate:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                drover.dev/cluster: feeds
                drover.dev/kind: RedisCluster
            matchLabelKeys:
            - drover.dev/group
            topologyKey: rack
  shards: 4
  storage:
    size: 15Gi
  tls:
    enabled: true
    secretName: feeds-tls
  users:
  - key: new
    name: reader
    rules: '%R~feed:* +@read -keys'
    secretName: feeds-users
  version: 9.0.1
---
apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  name: small
spec:
  distribution: Valkey
  membersPerShard: 2
  podTemplate:
    spec:
      tolerations:
      - key: cache
        operator: Exists
  shards: 3
  storage:
    ephemeral: true
  version: 9.1.0
# file1, document 1: dropped spec.image: Drover runs the stock image, so only the version is kept
# file1, document 1: guessed spec.networking.tls.certificates.server.secretName: is kept, but its certificate must cover the names of Drover's Services
# file1, document 1: dropped spec.acl.users[2]: Drover has only users that are enabled and have a password
# file1, document 1: dropped spec.acl.users[3]: may hold a secret, which is never printed; put it in a Secret
# file1, document 1: guessed spec.scheduling.affinity.podAntiAffinity: a selector of the source's pods now selects all pods of the new cluster
# file1, document 1: dropped spec.acl.users[0].permissions: is not carried over
# file1, document 1: dropped spec.acl.users[1].password.secret.keys[1]: is not carried over
# file1, document 1: note the old cluster answers at valkey-feeds.news.svc:6379, over TLS, with the password in the Secret feeds-users, key default
# file1, document 2: guessed spec.image: names no version, so the version is 9.1.0
# file1, document 2: guessed spec.persistence: gives the data no volume, so storage is ephemeral
# file1, document 2: guessed spec.acl.users: gives the user default no password, so Drover generates one; auth.disabled lets clients in without
# file1, document 2: note the old cluster answers at valkey-small:6379, but the input does not show whether it has a password, or in which Secret
