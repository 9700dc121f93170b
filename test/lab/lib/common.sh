# shellcheck shell=bash
# Small helpers that every part of the lab uses.

die() {
  echo "lab: $*" >&2
  exit 1
}

need_root() { ((EUID == 0)) || die "needs root, for namespaces, cgroups and mounts"; }

# retry repeats a command until it succeeds, for up to two minutes. Only the last failure is shown.
retry() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  "$@"
}

nodes() { seq "$(cat "$state/nodes")"; }

need_node() { nodes | grep -qxF -- "$1" || die "no node '$1'; the nodes are 1 to $(cat "$state/nodes")"; }

node_ctr() { ctr --address "$state/node$1/containerd.sock" --namespace k8s.io "${@:2}"; }

# each_node runs a function for all nodes at once, with the node's number first, and fails if any run does.
each_node() {
  local n pid pids=() failed=0
  for n in $(nodes); do
    "$1" "$n" "${@:2}" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || failed=1; done
  return $failed
}
