apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: locks
spec:
  auth:
    disabled: true
  config:
    autopurge.snapRetainCount: 7
    cnxTimeout: 900
  deletionPolicy: Retain
  members: 5
  podTemplate:
    metadata:
      labels:
        tier: core
    spec:
      containers:
      - name: engine
        volumeMounts:
        - mountPath: /scratch
          name: scratch
      terminationGracePeriodSeconds: 300
      volumes:
      - emptyDir: {}
        name: scratch
  storage:
    size: 20Gi
  version: 3.9.6
---
apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: big
spec:
  auth:
    disabled: true
  deletionPolicy: Delete
  members: 9
  storage:
    className: local
    size: 3Gi
  version: 3.9.3
---
apiVersion: drover.dev/v1
kind: ZooKeeper
metadata:
  name: brief
spec:
  auth:
    disabled: true
  members: 3
  storage:
    ephemeral: true
  version: 3.9.6
# file1, document 1: guessed spec.image.tag: is the version of the operator and its chart, not ZooKeeper's, so the version is 3.9.6
# file1, document 1: dropped spec.volumes[1]: the volume data is Drover's; see storage
# file1, document 1: dropped spec.pod.env[0]: JVMFLAGS may hold a secret, which is never printed; put it in a Secret
# file1, document 1: guessed spec.auth: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 1: dropped spec.config.quorumListenOnAllIPs: "quorumListenOnAllIPs" is owned by Drover and cannot be set
# file1, document 1: dropped spec.config.additionalConfig.ssl.keyStore.password: "ssl.keyStore.password" may hold a secret, which is never printed; put it in a Secret
# file1, document 1: dropped metadata.annotations: is not carried over
# file1, document 1: dropped status: is not carried over
# file1, document 1: note the old cluster answers at locks-client:2181, with no password
# file1, document 2: note read as values of pravega/zookeeper, over that chart's defaults
# file1, document 2: guessed replicas: Drover takes 1 to 9 here, so 11 became 9
# file1, document 2: guessed persistence.reclaimPolicy: is absent, and the source then deletes volumes with the cluster, so deletionPolicy is Delete
# file1, document 2: guessed auth: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 2: dropped maxUnavailableReplicas: is not carried over
# file1, document 2: note the old cluster answers at big-client:2181, with no password
# file1, document 3: note read as values of pravega/zookeeper, over that chart's defaults
# file1, document 3: guessed image.tag: names no version, so the version is 3.9.6
# file1, document 3: guessed auth: gives no login, so auth is disabled as in the source; remove auth to have a password generated
# file1, document 3: note the old cluster answers at brief-client:2181, with no password
