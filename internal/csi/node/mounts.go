//go:build linux

package node

import (
	"errors"
	"fmt"
	"path"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/engine/gluster/share"
)

const glusterType = "fuse.glusterfs"

// mountTable holds the uppermost mount at each path. Reading it touches no file system, so it never hangs.
type mountTable map[string]*mountinfo.Info

func readMounts() (mountTable, error) {
	mounts, err := mountinfo.GetMounts(nil)
	return uppermost(mounts), err
}

func uppermost(mounts []*mountinfo.Info) mountTable {
	table := make(mountTable, len(mounts))
	for _, mount := range mounts {
		table[mount.Mountpoint] = mount
	}
	return table
}

// connection tells FUSE connections apart. The kernel reuses no device number while a mount still has it.
func connection(mount *mountinfo.Info) string { return fmt.Sprintf("%d:%d", mount.Major, mount.Minor) }

// shows reports whether the mount is one of the handle's directory.
func shows(mount *mountinfo.Info, handle share.Handle) bool {
	return mount != nil && mount.Root == path.Join("/", share.ClaimsDir, handle.Directory)
}

var attributeOf = map[string]uint64{
	"ro": unix.MOUNT_ATTR_RDONLY, "noexec": unix.MOUNT_ATTR_NOEXEC,
	"noatime": unix.MOUNT_ATTR_NOATIME, "nodiratime": unix.MOUNT_ATTR_NODIRATIME,
}

func attributes(options []string) uint64 {
	set := uint64(unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV)
	for _, option := range options {
		set |= attributeOf[option]
	}
	return set
}

// openClaim follows no symbolic link inside the volume, where one could lead to the node's own files.
func openClaim(poolMount, directory string) (int, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	claims, err := unix.Open(path.Join(poolMount, share.ClaimsDir), flags, 0)
	if err != nil {
		return -1, err
	}
	defer closeDescriptor(claims)
	return unix.Openat(claims, directory, flags, 0)
}

func closeDescriptor(descriptor int) { _ = unix.Close(descriptor) }

// bind mounts an open directory on target.
func bind(directory int, target string, set uint64) error {
	tree, err := detachedMount(directory, set)
	if err != nil {
		return err
	}
	defer closeDescriptor(tree)
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// detachedMount sets the attributes before the mount is attached,
// because a later remount would change only this container's copy of it, and not the node's.
func detachedMount(source int, set uint64) (int, error) {
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return -1, fmt.Errorf("open_tree: %w", err)
	}
	// Private, or what is mounted on the target later would also appear in the pool's mount.
	change := unix.MountAttr{Attr_set: set, Propagation: unix.MS_PRIVATE}
	if set&unix.MOUNT_ATTR_NOATIME != 0 {
		change.Attr_clr = unix.MOUNT_ATTR__ATIME
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &change); err != nil {
		closeDescriptor(tree)
		return -1, fmt.Errorf("mount_setattr, which needs Linux 5.12: %w", err)
	}
	return tree, nil
}

// unbind removes every mount on target, and then target. It asks nothing of the file system, which may be dead or hung.
func unbind(target string) error {
	var err error
	for err == nil {
		err = unix.Unmount(target, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	}
	if errors.Is(err, unix.EINVAL) { // Nothing is mounted there any more.
		err = unix.Rmdir(target)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}
