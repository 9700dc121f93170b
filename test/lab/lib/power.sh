# shellcheck shell=bash
# Switches nodes on and off.

need_powered_node() {
  need_node "$1"
  powered "node$1" || die "node $1 is stopped"
}

registered() { [[ -n $(inside kubectl get node "node$1" --ignore-not-found -o name) ]]; }

proxying() { ip netns exec "$name-node$1" iptables -t nat -S KUBE-SERVICES | grep -F 10.96.0.1/; }

power_on() {
  local n=$1
  create_node_network "$n"
  # As a slave, the node sees volumes that are mounted later, and its own mounts stay inside it.
  boot "node$n" "$name-node$n" unshare --mount --propagation slave --uts --ipc --mount-proc "$self" node-cgroups "$n"
  retry test -S "$state/node$n/containerd.sock"
  sync_images "$n"
  touch "$state/node$n/images-loaded"
  retry proxying "$n"
  retry registered "$n"
}

power_off() {
  # The cable goes first: a machine without power does not close its connections.
  if plugged "$1"; then ip -n "$name" link set "node$1" down; fi
  halt "node$1"
  delete_node_network "$1"
  rm -f "$state/node$1"/{containerd.sock,images-loaded}
  remove_node_cgroups "$1"
}

cmd_stop() {
  (($# == 1)) || usage
  need_node "$1"
  route_services "$1"
  power_off "$1"
}

# A kubelet registers only when it starts, so a running node whose Node was deleted is rebooted.
cmd_start() {
  (($# == 1)) || usage
  need_node "$1"
  if powered "node$1" && registered "$1"; then return; fi
  cmd_stop "$1"
  power_on "$1"
  route_services
}
