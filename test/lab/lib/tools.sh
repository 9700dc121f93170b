# shellcheck shell=bash
# Installs the programs that the lab runs.

# Each program, and the Debian package that has it.
declare -A debian_packages=(
  [containerd]=containerd [ctr]=containerd [runc]=runc [/usr/lib/cni/ptp]=containernetworking-plugins
  [iptables]=iptables [ip]=iproute2 [conntrack]=conntrack [sysctl]=procps [etcd]=etcd-server
  [/bin/busybox]=busybox-static [mmdebstrap]=mmdebstrap [jq]=jq [openssl]=openssl
)
kubernetes_packages=(kubernetes-{server,node,client}"=1.34.3" kubernetes-helm=4.2.0 coredns=1.8.4)

missing_debian_packages() {
  local program
  for program in "${!debian_packages[@]}"; do
    command -v "$program" >/dev/null || echo "${debian_packages[$program]}"
  done | sort -u
}

have_kubernetes() {
  local program
  for program in kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl helm coredns; do
    [[ -x $cache/k8s/bin/$program ]] || return 1
  done
}

need_micromamba() {
  command -v micromamba >/dev/null || die "micromamba is not on PATH; it is needed to install $1 from conda-forge"
}

cmd_tools() {
  local missing
  mapfile -t missing < <(missing_debian_packages)
  if ((${#missing[@]})); then
    command -v apt-get >/dev/null || die "needs Debian's apt-get to install: ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
  if ! have_kubernetes; then
    need_micromamba "Kubernetes, Helm and CoreDNS"
    micromamba create -y -q -p "$cache/k8s" --override-channels -c conda-forge "${kubernetes_packages[@]}"
  fi
}
