# shellcheck shell=bash
# A host is the control plane or a node: one process tree in its own PID namespace.

# boot HOST NETNS CMD... starts a host. Its outermost process stays in the machine's own namespaces.
boot() {
  local host=$1 netns=$2
  shift 2
  setsid unshare --pid --fork --kill-child nsenter --net="/run/netns/$netns" env "LAB_STATE=$state" "$@" \
    </dev/null >>"$state/log/$host.log" 2>&1 &
  echo $! >"$state/$host.pid"
  retry powered "$host"
}

# powered checks the command line too, because a recorded PID may since have been reused.
powered() {
  [[ -s $state/$1.pid ]] && grep -qszxF "LAB_STATE=$state" "/proc/$(<"$state/$1.pid")/cmdline"
}

init_pid() {
  local outer
  outer=$(<"$state/$1.pid")
  tr -d ' ' <"/proc/$outer/task/$outer/children"
}

# halt kills a host's PID 1, on which the kernel kills everything else in it.
halt() {
  if powered "$1"; then
    kill -KILL "$(init_pid "$1")"
    retry halted "$1"
  fi
  rm -f "$state/$1.pid"
}
halted() { ! powered "$1"; }

# leave_exec restarts the command in the namespaces where the lab was started. Under `lab exec`, new
# mounts would be private, cgroups are hidden and there is no uplink for building images.
leave_exec() {
  powered control || return 0
  local control
  control=$(<"$state/control.pid")
  [[ /proc/self/ns/mnt -ef /proc/$control/ns/mnt && /proc/self/ns/net -ef /proc/$control/ns/net ]] ||
    exec nsenter --target "$control" --mount --net env --chdir="$PWD" "$self" "$@"
}
