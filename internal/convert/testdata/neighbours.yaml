apiVersion: drover.dev/v1
kind: SearchCluster
metadata:
  name: goods
  namespace: shop
spec:
  deletionPolicy: Delete
  distribution: Elasticsearch
  nodeSets:
  - members: 3
    name: all
    podTemplate:
      spec:
        containers:
        - env:
          - name: LOGIN
            valueFrom:
              secretKeyRef:
                key: elastic
                name: goods-es-elastic-user
          image: example.com/shipper:4
          name: shipper
          volumeMounts:
          - mountPath: /ca
            name: authority
        initContainers:
        - command:
          - cp
          - /mnt/elastic-internal/scripts/a
          - /tmp
          image: example.com/seed:1
          name: seed
        volumes:
        - name: authority
          secret:
            secretName: goods-es-http-certs-public
    resources:
      limits:
        memory: 2Gi
      requests:
        memory: 2Gi
  version: 9.1.2
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: baskets
  namespace: shop
spec:
  config:
    maxmemory-policy: allkeys-lfu
  distribution: Redis
  members: 1
  storage:
    ephemeral: true
  version: 7.2.5
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: prices
  namespace: shop
spec:
  distribution: Redis
  members: 1
  storage:
    ephemeral: true
  version: 7.2.5
# file1: skipped Namespace shop, Secret bucket-keys, Kibana goods, ConfigMap tuning: not converted; keep what the new cluster or its clients still need
# file1, document 3: guessed spec.nodeSets[0].podTemplate.spec.volumes[0]: is kept, but it needs the Secret goods-es-http-certs-public, which belongs to the old cluster and goes with it
# file1, document 3: dropped spec.nodeSets[0].podTemplate.spec.containers[0].volumeMounts[1]: the new pods lack the volume "elasticsearch-logs", so the container must do without it
# file1, document 3: guessed spec.nodeSets[0].podTemplate.spec.containers[0]: is kept, but it needs the Secret goods-es-elastic-user, which belongs to the old cluster and goes with it
# file1, document 3: guessed spec.nodeSets[0].podTemplate.spec.initContainers[0]: is kept, but it uses /mnt/elastic-internal, which the new pods lack
# file1, document 3: guessed spec.nodeSets[0].podTemplate: gives no resources, so the set has ECK's default of 2Gi of memory
# file1, document 3: guessed spec.auth: Drover generates a password for the user admin, in place of that for elastic
# file1, document 3: guessed spec.volumeClaimDeletePolicy: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 6: dropped data.redis-additional.conf: "requirepass" may hold a secret, which is never printed; put it in a Secret
# file1, document 6: dropped data.notes.txt: is not carried over
# file1, document 7: dropped spec.kubernetesConfig.image: Drover runs the stock image, so only the version is kept
# file1, document 7: guessed spec.storage: gives the data no volume, so storage is ephemeral
# file1, document 7: guessed spec.kubernetesConfig.redisSecret.name: gives no login, but data.redis-additional.conf may, so Drover generates a password
# file1, document 7: note the old cluster answers at baskets.shop.svc:6379, but the input does not show whether it has a password, or in which Secret
# file1, document 8: dropped spec.kubernetesConfig.image: Drover runs the stock image, so only the version is kept
# file1, document 8: dropped spec.redisConfig.additionalRedisConfig: its ConfigMap is not in the input; add that with -f, or copy the settings to spec.config
# file1, document 8: guessed spec.storage: gives the data no volume, so storage is ephemeral
# file1, document 8: guessed spec.kubernetesConfig.redisSecret.name: gives no login, but spec.redisConfig.additionalRedisConfig may, so Drover generates a password
# file1, document 8: note the old cluster answers at prices.shop.svc:6379, but the input does not show whether it has a password, or in which Secret
