# A folder. Its size is only a number, which follows the claim.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: lab.local/folder
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
# A tmpfs of exactly the claimed size, which fills up and grows.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: bounded
provisioner: lab.local/tmpfs
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
# A folder whose claim the API server refuses to expand.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: fixed
provisioner: lab.local/folder
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: false
