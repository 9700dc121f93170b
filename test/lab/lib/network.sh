# shellcheck shell=bash
# The lab's network: a bridge in its own namespace, with one cable to each node.

api=172.30.0.1
service_range=10.96.0.0/16
load_balancer_range=172.31.0.0/16

node_ip() { echo "172.30.0.1$1"; }
inside() { nsenter --net="/run/netns/$name" "$@"; }

create_network() {
  local n
  mkdir -p "/etc/netns/$name"
  echo "nameserver $api" >"/etc/netns/$name/resolv.conf"
  ip netns add "$name"
  ip -n "$name" -batch - <<IP
link set lo up
link add br0 address 02:00:00:00:00:01 type bridge
address add $api/24 dev br0
link set br0 up
IP
  for n in $(nodes); do ip -n "$name" route add "10.244.$n.0/24" via "$(node_ip "$n")"; done
}

delete_netns() { [[ ! -e /run/netns/$1 ]] || ip netns delete "$1"; }

delete_network() {
  delete_netns "$name"
  rm -rf "/etc/netns/$name"
}

# A node keeps its MAC address across boots, or its peers would send to the old one until ARP expires.
create_node_network() {
  local n=$1 netns=$name-node$1 other
  mkdir -p "/etc/netns/$netns"
  cp "/etc/netns/$name/resolv.conf" "/etc/netns/$netns/"
  ip netns add "$netns"
  ip -n "$name" link add "node$n" master br0 up type veth peer name eth0 address "02:00:00:00:00:1$n" netns "$netns"
  ip -n "$netns" -batch - <<IP
link set lo up
address add $(node_ip "$n")/24 dev eth0
link set eth0 up
route add default via $api
IP
  ip netns exec "$netns" sysctl -qw net.ipv4.ip_forward=1
  ip netns exec "$netns" iptables -t mangle -N POLICIES
  set_policies "$n" on
  for other in $(nodes); do
    [[ $other == "$n" ]] || ip -n "$netns" route add "10.244.$other.0/24" via "$(node_ip "$other")"
  done
}

# Policies apply between pods. The scenarios call from outside the pods' range, so they can ask any port for the truth.
set_policies() {
  ip netns exec "$name-node$1" iptables -t mangle -F FORWARD
  [[ $2 == off ]] || ip netns exec "$name-node$1" iptables -t mangle -A FORWARD -s 10.244.0.0/16 -m conntrack --ctstate NEW -j POLICIES
}

cmd_policies() {
  local n
  [[ $* == on || $* == off ]] || usage
  for n in $(nodes); do
    if powered "node$n"; then set_policies "$n" "$1"; fi
  done
}

delete_node_network() {
  if ip -n "$name" link show "node$1" &>/dev/null; then ip -n "$name" link delete "node$1"; fi
  delete_netns "$name-node$1"
  rm -rf "/etc/netns/$name-node$1"
}

plugged() { [[ -n $(ip -n "$name" link show "node$1" up 2>/dev/null) ]]; }

# route_services sends Service and LoadBalancer addresses to the kube-proxy of one reachable node,
# other than node $1. It keeps the present one if it can, because a change breaks open connections.
route_services() {
  local leaving=${1:-} n range
  for n in $(cat "$state/gateway" 2>/dev/null) $(nodes); do
    if [[ $n != "$leaving" ]] && powered "node$n" && plugged "$n"; then
      for range in $service_range $load_balancer_range; do
        ip -n "$name" route replace "$range" via "$(node_ip "$n")"
      done
      echo "$n" >"$state/gateway"
      return
    fi
  done
}

cmd_exec() {
  (($#)) || usage
  exec ip netns exec "$name" "$@"
}

cmd_node-exec() {
  (($# > 1)) || usage
  need_powered_node "$1"
  exec ip netns exec "$name-node$1" "${@:2}"
}

cmd_cut() {
  (($# == 1)) || usage
  need_powered_node "$1"
  route_services "$1"
  ip -n "$name" link set "node$1" down
}

cmd_join() {
  (($# == 1)) || usage
  need_powered_node "$1"
  ip -n "$name" link set "node$1" up
  route_services
}

# The host-local plugin hands out the first free address after the last one that it reserved.
cmd_next-ip() {
  (($# == 2)) || usage
  need_node "$1"
  local leases=$state/node$1/ipam/lab subnet=10.244.$1 last=${2##*.}
  if [[ $2 != "$subnet.$last" || ! $last =~ ^[1-9][0-9]{0,2}$ ]] || ((last < 2 || last > 254)); then
    die "node $1 gives out $subnet.2 to $subnet.254, not $2"
  fi
  # A deleted pod's address is released a moment after its object has gone.
  for _ in {1..100}; do
    [[ -e $leases/$2 ]] || break
    sleep 0.1
  done
  [[ ! -e $leases/$2 ]] || die "$2 is in use"
  mkdir -p "$leases"
  printf %s "$subnet.$((last - 1))" >"$leases/last_reserved_ip.0"
}
