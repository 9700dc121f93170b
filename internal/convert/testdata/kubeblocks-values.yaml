apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: visits-drover
  namespace: web
spec:
  deletionPolicy: Delete
  distribution: Redis
  expose:
    type: NodePort
  members: 2
  resources:
    limits:
      cpu: 500m
      memory: 2Gi
    requests:
      cpu: 100m
      memory: 2Gi
  sentinel:
    members: 5
    resources:
      limits:
        cpu: 200m
        memory: 205Mi
      requests:
        cpu: 200m
        memory: 205Mi
  storage:
    size: 20Gi
  version: 7.2.7
# file1, document 1: note read as values of kubeblocks/redis, over that chart's defaults
# file1, document 1: guessed --name: became visits-drover, since the old cluster's objects have the name visits-redis, which Drover's would need
# file1, document 1: guessed extra.terminationPolicy: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 1: guessed customSecretName: names no Secret that the chart uses, so Drover generates a new password
# file1, document 1: dropped redisCluster, sentinel.storage: is not carried over
# file1, document 1: dropped twemproxy: is turned off
# file1, document 1: note the old cluster answers at visits-redis-redis.web.svc:6379, with the password in the Secret visits-redis-account-default, key password
