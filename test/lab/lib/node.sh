# shellcheck shell=bash
# What runs inside a node: containerd, the kubelet, kube-proxy and the enforcer of NetworkPolicies.

pause_image=lab.local/pause:1

mount_node_folders() {
  local dir=$1 path
  mount -t tmpfs tmpfs /run
  # The kubelet sets these machine-wide values; it gets private copies instead.
  for path in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    [[ -e $path ]] || continue
    cat "$path" >"/run/${path##*/}"
    mount --bind "/run/${path##*/}" "$path"
  done
  for path in /var/lib/kubelet /var/lib/containerd /var/lib/cni /var/log; do
    mkdir -p "$path" "$dir$path"
    mount --bind "$dir$path" "$path"
  done
  mount --make-rshared /
}

write_node_config() {
  local n=$1 dir=$2
  mkdir -p "$dir/cni"
  cat >"$dir/cni/10-lab.conflist" <<JSON
{"cniVersion":"0.4.0","name":"lab","plugins":[{"type":"ptp","ipam":{"type":"host-local","dataDir":"$dir/ipam",
 "ranges":[[{"subnet":"10.244.$n.0/24"}]],"routes":[{"dst":"0.0.0.0/0"}]}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
[grpc]
address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause_image"
restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
TOML
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
clusterDNS: [$api]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%", nodefs.inodesFree: "0%"}
YAML
}

cmd_node-init() {
  local n=$1 dir=$state/node$1
  hostname "node$n"
  mount_node_sys
  mount_node_folders "$dir"
  write_node_config "$n" "$dir"
  cd "$dir"
  containerd --config containerd.toml >>"$state/log/node$n-containerd.log" 2>&1 &
  # Pods start as soon as the kubelet does, and a failed pull would back off.
  retry test -e images-loaded
  kubelet --config=kubelet.yaml --kubeconfig="$KUBECONFIG" --node-ip="$(node_ip "$n")" \
    --node-labels="topology.kubernetes.io/zone=zone$n" >>"$state/log/node$n-kubelet.log" 2>&1 &
  "$cache/bin/lab-policies" -kubeconfig "$KUBECONFIG" -node "node$n" >>"$state/log/node$n-policies.log" 2>&1 &
  # kube-proxy exits when its Node changes under it, and counts on being restarted.
  while true; do
    kube-proxy --kubeconfig="$KUBECONFIG" --cluster-cidr=10.244.0.0/16 --conntrack-max-per-core=0 \
      --oom-score-adj=0 >>"$state/log/node$n-proxy.log" 2>&1 || sleep 1
  done
}
