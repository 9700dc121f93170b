apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: sessions
spec:
  auth:
    key: valkey
    secretName: sessions-login
  config:
    appendonly: "yes"
    save: ""
  deletionPolicy: Delete
  distribution: Valkey
  expose:
    type: LoadBalancer
  members: 2
  podTemplate:
    metadata:
      annotations:
        release: '{{ .Release.Name }}'
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: pool
                operator: In
                values:
                - memory
  resources:
    limits:
      cpu: 1500m
      memory: 3Gi
    requests:
      cpu: "1"
      memory: 2Gi
  storage:
    size: 8Gi
  tls:
    enabled: true
    keys:
      certificate: cert.pem
    secretName: sessions-tls
  version: 8.1.2
---
apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  name: redis-cluster
spec:
  auth:
    disabled: true
  config:
    appendonly: "no"
    hz: 15
  deletionPolicy: Retain
  distribution: Redis
  expose:
    type: LoadBalancer
  membersPerShard: 3
  shards: 3
  storage:
    size: 8Gi
  version: 8.2.1
---
apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: locks-zookeeper
spec:
  auth: {}
  config:
    4lw.commands.whitelist: srvr, mntr, ruok
    autopurge.purgeInterval: 1
    autopurge.snapRetainCount: 10
    initLimit: 10
    maxClientCnxns: 60
    maxSessionTimeout: 40000
    preAllocSize: 65536
    snapCount: 100000
    syncLimit: 5
    tickTime: 1000
  deletionPolicy: Retain
  members: 3
  podTemplate:
    spec:
      containers:
      - env:
        - name: ZK_SERVER_HEAP
          value: "700"
        - name: JVMFLAGS
          value: -Djute.maxbuffer=4000000
        name: engine
  resources:
    requests:
      memory: 1Gi
  storage:
    size: 8Gi
  version: 3.9.3
# file1, document 1: note read as values of bitnami/valkey, over that chart's defaults
# file1, document 1: guessed image.tag: is absent, so the version is 8.1.2, which a recent release of the chart runs; set the one that you run
# file1, document 1: guessed tls.existingSecret: is kept, but its certificate must cover the names of Drover's Services
# file1, document 1: dropped tls.authClients: Drover asks clients for a password, not for a certificate
# file1, document 1: dropped primary.disableCommands: Drover disables no commands, not even FLUSHALL; deny them in the rules of spec.users
# file1, document 1: dropped primary.service.loadBalancerSourceRanges: the new Services admit every address; narrow that in spec.networkPolicy.from
# file1, document 1: dropped primary.service.ports.valkey: Drover's ports are fixed
# file1, document 1: guessed replica: all members are made as primary says, since any may become the primary
# file1, document 1: dropped replica.persistence.size: is not carried over
# file1, document 1: guessed primary.podAnnotations.release: holds a Helm template, which convert does not evaluate
# file1, document 1: note the old cluster answers at sessions-primary:7000, over TLS, to clients with a certificate, with the password in the Secret sessions-login, key valkey
# file1, document 2: note read as values of bitnami/redis-cluster, over that chart's defaults
# file1, document 2: guessed --name: is absent, so the name is redis-cluster
# file1, document 2: guessed image.tag: is absent, so the version is 8.2.1, which a recent release of the chart runs; set the one that you run
# file1, document 2: guessed cluster.nodes: 10 nodes do not divide into shards of 3, so there are 3 shards
# file1, document 2: guessed redis.resources: is empty, so Drover's default memory limit holds
# file1, document 2: dropped persistence.storageClass: Drover cannot ask for volumes with no class, so the default class holds
# file1, document 2: guessed usePassword: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 2: note the old cluster's address is unknown: its Service is named after the Helm release, which values do not hold; give that with --name
# file1, document 3: note read as values of bitnami/zookeeper, over that chart's defaults
# file1, document 3: guessed image.tag: is absent, so the version is 3.9.3, which a recent release of the chart runs; set the one that you run
# file1, document 3: dropped auth.client.{clientPassword, serverPasswords}: may hold a secret, which is never printed; put it in a Secret
# file1, document 3: guessed auth.client.existingSecret: is absent, so Drover generates a new password; to keep the old one, copy it to a Secret and set auth.secretName
# file1, document 3: dropped auth.client.{clientUser, serverUsers}: all clients must log in, and as the user default
# file1, document 3: note the old cluster answers at locks-zookeeper:2181, to the user kafka, with the password in the Secret locks-zookeeper-client-auth, key client-password
