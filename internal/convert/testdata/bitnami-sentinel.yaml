apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: cache-drover
  namespace: shop
spec:
  config:
    appendonly: "no"
    hz: 20
    maxmemory-policy: allkeys-lru
    save: 300 10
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
                drover.dev/cluster: cache-drover
                drover.dev/group: redis
                drover.dev/kind: Redis
            topologyKey: kubernetes.io/hostname
      containers:
      - env:
        - name: TZ
          value: UTC
        name: engine
      - env:
        - name: LOGIN
          valueFrom:
            secretKeyRef:
              key: redis-password
              name: cache-redis
        image: example.com/audit:1
        name: audit
      imagePullSecrets:
      - name: mirror
  resources:
    limits:
      memory: 2Gi
  sentinel:
    members: 3
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  drover.dev/cluster: cache-drover
                  drover.dev/group: sentinel
                  drover.dev/kind: Redis
              topologyKey: kubernetes.io/hostname
    resources:
      limits:
        cpu: 150m
        memory: 192Mi
      requests:
        cpu: 100m
        memory: 128Mi
  storage:
    className: fast
    size: 5Gi
  version: 7.4.2
# file1, document 1 + file1, document 2: note read as values of bitnami/redis, over that chart's defaults
# file1, document 1 + file1, document 2: guessed --name: became cache-drover, since the old cluster's objects have the name cache-redis, which Drover's would need
# file1, document 1 + file1, document 2: dropped image.repository: Drover runs the stock image
# file1, document 1 + file1, document 2: dropped auth.password: may hold a secret, which is never printed; put it in a Secret
# file1, document 1 + file1, document 2: guessed auth.existingSecret: is absent, so Drover generates a new password; to keep the old one, copy it to a Secret and set auth.secretName
# file1, document 1 + file1, document 2: dropped master: with Sentinel, the chart makes all its pods from the section replica
# file1, document 1 + file1, document 2: guessed commonConfiguration: leaves out appendonly, which is then off, as in the source
# file1, document 1 + file1, document 2: dropped replica.extraEnvVars[0]: only Bitnami's image reads such a variable; use spec.config
# file1, document 1 + file1, document 2: guessed replica.sidecars[0]: is kept, but it needs the Secret cache-redis, which belongs to the old cluster and goes with it
# file1, document 1 + file1, document 2: guessed sentinel.resources: is absent, so the chart's preset nano holds, which limits memory to 192Mi
# file1, document 1 + file1, document 2: guessed replica.replicaCount: the chart runs a Sentinel in each pod; Drover runs 3 in pods of their own
# file1, document 1 + file1, document 2: dropped sentinel.masterSet: clients must ask Sentinels for the name in Drover's binding Secret
# file1, document 1 + file1, document 2: dropped replica.extraFlags: "masterauth" may hold a secret, which is never printed; put it in a Secret
# file1, document 1 + file1, document 2: dropped global.defaultStorageClass, sentinel.quorum: is not carried over
# file1, document 1 + file1, document 2: dropped metrics: Drover serves metrics itself
# file1, document 1 + file1, document 2: note the old cluster answers at cache-redis.shop.svc:26379, where Sentinels know it as carts, with the password in the Secret cache-redis, key redis-password
