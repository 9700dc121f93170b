apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: locks
spec:
  version: 3.9.6
  members: 3
  resources:
    limits: {memory: 1Gi}
  storage: {size: 8Gi}
