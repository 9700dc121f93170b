apiVersion: drover.dev/v1
kind: RedisCluster
metadata:
  labels:
    app.kubernetes.io/name: carts
    team: checkout
  name: carts-eu
  namespace: shop
spec:
  auth:
    key: pass
    secretName: carts-login
  config:
    maxmemory-policy: volatile-ttl
  deletionPolicy: Retain
  distribution: Redis
  expose:
    annotations:
      example.com/internal: "true"
    type: LoadBalancer
  membersPerShard: 3
  podTemplate:
    metadata:
      labels:
        team: checkout
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                drover.dev/cluster: carts-eu
                drover.dev/kind: RedisCluster
            topologyKey: rack
          - labelSelector:
              matchLabels:
                app: postgres
            topologyKey: rack
      containers:
      - env:
        - name: TZ
          value: UTC
        imagePullPolicy: Always
        name: engine
      - command:
        - ship
        - -a
        - $(PASSWORD)
        image: example.com/token:2
        name: shipper
      imagePullSecrets:
      - name: mirror
      nodeSelector:
        pool: memory
      tolerations:
      - key: memory
        operator: Exists
  resources:
    limits:
      cpu: "2"
      memory: 308Mi
  shards: 4
  storage:
    className: fast
    size: 12Gi
  tls:
    enabled: true
    secretName: carts-tls
  version: 7.4.2
# file1, document 1: guessed metadata.name: became carts-eu: a name must be unique, and have at most 40 lower-case letters, digits and hyphens
# file1, document 1: dropped metadata.labels.helm.sh/chart: belongs to the tool that manages the source
# file1, document 1: guessed spec.redisFollower.replicas: 6 followers do not divide among 4 shards, so each has 2
# file1, document 1: guessed spec.redisLeader.nodeSelector: now holds for all members, since any may lead
# file1, document 1: guessed spec.redisLeader.affinity: now holds for all members, since any may lead
# file1, document 1: dropped spec.kubernetesConfig.image: Drover runs the stock image, so only the version is kept
# file1, document 1: guessed spec.TLS.secret.secretName: is kept, but its certificate must cover the names of Drover's Services
# file1, document 1: dropped spec.redisLeader.tolerations: Kubernetes has no field "[0].colour" here
# file1, document 1: guessed spec.redisLeader.affinity.podAntiAffinity: a selector of the source's pods now selects all pods of the new cluster
# file1, document 1: guessed spec.redisLeader.affinity.podAntiAffinity: a selector is kept as it is; if it means this cluster's own pods, select the label drover.dev/cluster
# file1, document 1: dropped metadata.labels.app.kubernetes.io/name: the label app.kubernetes.io/name is Drover's
# file1, document 1: dropped spec.env[1]: VAULT_TOKEN may hold a secret, which is never printed; put it in a Secret
# file1, document 1: dropped spec.sidecars[0].mountPath[0]: the new pods lack the volume "node-conf", so the container must do without it
# file1, document 1: dropped spec.sidecars[1]: may hold a secret, which is never printed; put it in a Secret
# file1, document 1: guessed spec.kubernetesConfig.resources.limits.memory: is no whole number of bytes, so it became 308Mi
# file1, document 1: dropped spec.redisConfig.dynamicConfig[1]: "cluster-node-timeout" must be at least 5000, so that the servers elect no primary within failover.timeout
# file1, document 1: dropped spec.redisFollower.nodeSelector: is not carried over
# file1, document 1: dropped spec.storage.volumeClaimTemplate.spec.accessModes: is not carried over
# file1, document 1: note the old cluster answers at Carts.EU-leader.shop.svc:6379, over TLS, with the password in the Secret carts-login, key pass
