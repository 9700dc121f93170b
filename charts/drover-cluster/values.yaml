# RedisCluster, Redis, ZooKeeper, SearchCluster or GlusterPool.
kind: RedisCluster

# The object's spec, passed on as it is. It needs at least a version:
#   spec: {version: 7.2.11, shards: 3}
spec: {}

labels: {}
annotations: {}
