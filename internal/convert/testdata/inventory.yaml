apiVersion: drover.dev/v1
kind: GlusterPool
metadata:
  name: media
  namespace: files
spec:
  members: 6
  podTemplate:
    spec:
      nodeSelector:
        disks: many
  storage:
    size: 200Gi
  storageClass:
    default: true
    name: glusterfs-media
  version: "10.3"
---
apiVersion: drover.dev/v1
kind: GlusterPool
metadata:
  name: registry
  namespace: files
spec:
  members: 3
  storage:
    size: 100Gi
  storageClass:
    name: glusterfs-registry
  version: "10.3"
# file1: guessed [glusterfs]: a device's size is unknown; at 100Gi for each of 12 devices, storage.size is 200Gi
# file1: guessed [glusterfs]: the version is 10.3, that of Drover's image
# file1: dropped [glusterfs]: host names, addresses, zones and device paths: members use claims, and run wherever those can be
# file1: guessed [OSEv3:vars].openshift_storage_glusterfs_storageclass_default: is kept; set storage.className too, or members' volumes would come from the pool itself
# file1: guessed [OSEv3:vars].openshift_storage_glusterfs_registry_name: is absent, so the name is registry
# file1: guessed [glusterfs_registry]: a device's size is unknown; at 100Gi for each of 3 devices, storage.size is 100Gi
# file1: guessed [glusterfs_registry]: the version is 10.3, that of Drover's image
# file1: dropped [glusterfs_registry]: host names, addresses, zones and device paths: members use claims, and run wherever those can be
# file1: guessed [OSEv3:vars].openshift_storage_glusterfs_registry_storageclass: every pool has a StorageClass, and this one's is glusterfs-registry
# file1: dropped [OSEv3:vars].openshift_storage_glusterfs_heketi_admin_key: is not carried over
# file1: dropped [racks].rack[a:b]-[08:12:2].example.com.ansible_password: is not carried over
# file1: dropped [etcd]: is not carried over
