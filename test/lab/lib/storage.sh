# shellcheck shell=bash
# The folder that holds all volumes. cmd/lab-cloud fills it.

# A shared mount, so that a bounded volume mounted later shows up on every node and under `lab exec`.
create_volumes_folder() {
  mkdir "$state/volumes"
  mount --bind "$state/volumes" "$state/volumes"
  mount --make-private "$state/volumes"
  mount --make-shared "$state/volumes"
}

unmount_volumes_folder() {
  if mountpoint -q "$state/volumes"; then umount --recursive --lazy "$state/volumes"; fi
}

cmd_volume() {
  (($# == 2)) || usage
  local volume
  volume=$(inside kubectl get persistentvolumeclaim --namespace "$1" -o 'jsonpath={.spec.volumeName}' -- "$2")
  [[ -n $volume && -d $state/volumes/$volume ]] || die "claim $1/$2 has no volume"
  echo "$state/volumes/$volume"
}
