# A Redis that is backed up every night, one backup made now, and a new Redis restored from that.
# The Secret s3-keys needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: orders
spec:
  version: 7.2.11
  backup:
    s3: {endpoint: "http://s3.example.svc:8333", bucket: backups, prefix: orders, secretName: s3-keys}
    schedule: "0 3 * * *"
    keep: 7
---
apiVersion: drover.dev/v1
kind: DataBackup
metadata:
  name: before-upgrade
spec:
  target: {kind: Redis, name: orders}
---
apiVersion: drover.dev/v1
kind: Redis
metadata:
  name: orders-copy
spec:
  version: 7.2.11
  restore:
    backupName: before-upgrade # Where the DataBackup is gone, add the s3 field of above.
