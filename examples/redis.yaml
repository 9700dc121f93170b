# A primary with two replicas. Leave out sentinel, and the operator decides failovers.
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: queue
spec:
  distribution: Valkey
  version: 9.1.0
  members: 3
  sentinel: {members: 3}
