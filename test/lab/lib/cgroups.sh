# shellcheck shell=bash
# Gives each node a cgroup that it sees as the root, so that kubelets do not share /kubepods.

cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# node_cgroups lists node N's cgroup folders. On v1 they are children of the caller's, so its limits hold.
# On v2 a cgroup with processes cannot hand controllers down, so the node goes under the root.
node_cgroups() {
  if cgroup_v2; then
    echo "/sys/fs/cgroup/$name-node$1"
  else
    awk -F: -v node="$name-node$1" '$2 != "" {sub("name=", "", $2); print "/sys/fs/cgroup/" $2 $3 "/" node}' /proc/self/cgroup
  fi
}

delegate_controllers() {
  local controller
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
  done
}

cmd_node-cgroups() {
  local dir setting
  if cgroup_v2; then delegate_controllers; fi
  while read -r dir; do
    mkdir -p "$dir"
    if ! cgroup_v2 && [[ -e $dir/cpuset.cpus ]]; then
      for setting in cpuset.cpus cpuset.mems; do cat "$dir/../$setting" >"$dir/$setting"; done
    fi
    echo $$ >"$dir/cgroup.procs"
  done <"$state/node$1.cgroups"
  exec unshare --cgroup "$self" node-init "$1"
}

# mount_node_sys replaces /sys with the view from the node's network and cgroup namespaces.
mount_node_sys() {
  local mount_cgroups=mount_cgroups_v1
  if cgroup_v2; then mount_cgroups=mount_cgroups_v2; fi
  umount --lazy /sys
  mount -t sysfs sysfs /sys
  $mount_cgroups
}

mount_cgroups_v1() {
  local controllers
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -n $controllers ]] || continue
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done </proc/self/cgroup
}

mount_cgroups_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir -p /sys/fs/cgroup/init
  echo $$ >/sys/fs/cgroup/init/cgroup.procs
  delegate_controllers
}

remove_node_cgroups() {
  local dir
  [[ -e $state/node$1.cgroups ]] || return 0
  while read -r dir; do
    [[ ! -d $dir ]] || retry find "$dir" -depth -type d -delete
  done <"$state/node$1.cgroups"
}
