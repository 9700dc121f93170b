# shellcheck shell=bash
# Signals processes in pods through the node's containerd, which also works while the node is cut off.

# find_engine NAMESPACE POD sets $node and $container to the pod's first container, which must be running.
find_engine() {
  local placement uid first
  placement=$(inside kubectl get pod --namespace "$1" -o 'jsonpath={.metadata.uid} {.spec.containers[0].name} {.spec.nodeName}' -- "$2")
  read -r uid first node <<<"$placement"
  [[ -n $node ]] || die "pod $1/$2 is on no node"
  node=${node#node}
  need_powered_node "$node"
  container=$(comm -12 \
    <(node_ctr "$node" containers list -q "labels.\"io.kubernetes.pod.uid\"==\"$uid\",labels.\"io.kubernetes.container.name\"==\"$first\"" | sort) \
    <(node_ctr "$node" tasks list | awk '$3 == "RUNNING" {print $1}' | sort))
  [[ -n $container ]] || die "pod $1/$2 has no running container $first"
}

# A process goes by the name it was started under or by its program, since redis-server may link to valkey-server.
process_is() {
  local program
  program=$(readlink "$1/exe") || return 1
  [[ ${program##*/} == "$2" || $(cat "$1/comm") == "$2" ]]
}

cmd_signal() {
  (($# == 4)) || usage
  local node container init pid pids=()
  find_engine "$1" "$2"
  init=$(init_pid "node$node")
  for pid in $(node_ctr "$node" tasks ps "$container" | awk 'NR > 1 {print $1}'); do
    if [[ -z $3 ]] || process_is "/proc/$init/root/proc/$pid" "$3"; then pids+=("$pid"); fi
  done
  ((${#pids[@]})) || die "no process '$3' in pod $1/$2"
  nsenter --target "$init" --pid bash -c 'kill -s "$@"' kill "$4" "${pids[@]}"
}

cmd_kill() {
  local node container
  case $# in
  2)
    find_engine "$1" "$2"
    node_ctr "$node" tasks kill --all --signal SIGKILL "$container"
    ;;
  3) cmd_signal "$@" KILL ;;
  *) usage ;;
  esac
}

cmd_api() {
  [[ $* == STOP || $* == CONT ]] || usage
  nsenter --target "$(init_pid control)" --pid bash -c 'kill -s "$@"' kill "$1" "$(<"$state/apiserver.process")"
}

cmd_node-enter() {
  (($# > 1)) || usage
  need_powered_node "$1"
  exec nsenter --target "$(init_pid "node$1")" --mount --net --pid "${@:2}"
}
