# shellcheck shell=bash
# Brings the whole lab up and down.

cmd_running() { [[ -e $state/ready ]] && powered control; }

cmd_up() {
  local count=${1:-3} n
  [[ $count =~ ^[1-9]$ ]] || die "the number of nodes must be 1 to 9, not '$count'"
  ! powered control || die "already started; run '$self down' first"
  if [[ -n $(missing_debian_packages) ]] || ! have_kubernetes; then die "programs are missing; run '$self tools'"; fi
  build_programs
  cmd_down # what a reboot or a killed lab left behind

  mkdir -p "$state"/{log,images}
  echo "$count" >"$state/nodes"
  trap 'echo "lab: did not come up; the logs are in $state/log" >&2' EXIT
  create_credentials
  create_network
  create_volumes_folder
  boot control "$name" "$self" control-init
  pack_pause_image
  keep_image "$(cached_archive "$pause_image")"
  for n in $(nodes); do node_cgroups "$n" >"$state/node$n.cgroups"; done
  retry inside kubectl get --raw /readyz
  each_node power_on
  route_services
  inside kubectl apply -f "$here/storageclasses.yaml" >/dev/null
  inside kubectl wait --for=condition=Ready --timeout=2m nodes --all >/dev/null
  retry inside kubectl get serviceaccount default
  touch "$state/ready"
  trap - EXIT
  inside kubectl get nodes -L topology.kubernetes.io/zone
}

cmd_down() {
  [[ -e $state/nodes ]] || return 0
  rm -f "$state/ready"
  each_node power_off
  halt control
  delete_network
  unmount_volumes_folder
  rm -rf --one-file-system "$state"
}
