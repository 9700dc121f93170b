apiVersion: drover.dev/v1
kind: GlusterPool
metadata:
  name: gluster
spec:
  members: 3
  storage:
    size: 167Gi
  version: "10.3"
---
apiVersion: drover.dev/v1
kind: GlusterPool
metadata:
  name: gluster-2
spec:
  members: 3
  storage:
    size: 100Gi
  version: "10.3"
# file1, document 1: guessed clusters[0].name: is absent, so the name is gluster
# file1, document 1: guessed clusters[0].nodes: a pool has a multiple of 3 members up to 48, so 4 became 3
# file1, document 1: guessed clusters[0].nodes: a device's size is unknown; at 100Gi for each of 5 devices, storage.size is 167Gi
# file1, document 1: guessed clusters[0].nodes: the version is 10.3, that of Drover's image
# file1, document 1: dropped clusters[0].nodes: host names, addresses, zones and device paths: members use claims, and run wherever those can be
# file1, document 1: guessed clusters[0].namespace: is absent; apply the pool in one of the gluster.namespaces of Drover's chart
# file1, document 1: guessed clusters[1].name: is absent, so the name is gluster-2
# file1, document 1: guessed clusters[1].nodes: a pool has a multiple of 3 members up to 48, so 1 became 3
# file1, document 1: guessed clusters[1].nodes: a device's size is unknown; at 100Gi for each of 1 devices, storage.size is 100Gi
# file1, document 1: guessed clusters[1].nodes: the version is 10.3, that of Drover's image
# file1, document 1: dropped clusters[1].nodes: host names, addresses, zones and device paths: members use claims, and run wherever those can be
# file1, document 1: guessed clusters[1].namespace: is absent; apply the pool in one of the gluster.namespaces of Drover's chart
# file1, document 1: dropped clusters[0].nodes[0].devices[0].destroydata: is not carried over
