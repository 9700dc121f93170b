# Three servers, and the StorageClass "shared". The namespace must be among the chart's gluster.namespaces.
apiVersion: drover.dev/v1
kind: GlusterPool
metadata:
  name: storage
spec:
  version: "10.3"
  storage: {size: 100Gi}
  storageClass: {name: shared}
