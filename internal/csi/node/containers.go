//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// A container has its own copy of a target's mount, and by default hears of no later one. So after a mounter's restart
// each dead copy is covered where it is, in the container's mount namespace.

// successors holds, for each dead FUSE connection, the present mount of its pool.
type successors map[string]*mountinfo.Info

// renewInContainers needs the node's PID namespace.
func (s *service) renewInContainers(ctx context.Context, next successors) {
	processes, _ := filepath.Glob("/proc/[0-9]*")    // It fails only for a bad pattern.
	ownUsers, _ := os.Readlink("/proc/self/ns/user") // A kernel may have none.
	visited := map[string]bool{}
	for _, process := range processes {
		namespace, err := os.Readlink(path.Join(process, "ns/mnt"))
		// In a user namespace of its own, a process could make a cover writable, which it cannot do to a mount that it inherited.
		if users, _ := os.Readlink(path.Join(process, "ns/user")); err != nil || visited[namespace] || users != ownUsers {
			continue
		}
		mounts, err := mountsOf(process)
		if err != nil {
			continue // It has ended.
		}
		visited[namespace] = true
		for _, dead := range s.deadAmong(mounts, next) {
			if err := s.cover(ctx, process, dead, next[connection(dead)]); err != nil {
				slog.Warn("cannot renew a container's mount", "process", process, "path", dead.Mountpoint, "error", err)
				continue
			}
			slog.Info("renewed a container's mount", "process", process, "path", dead.Mountpoint)
		}
	}
}

func mountsOf(process string) ([]*mountinfo.Info, error) {
	file, err := os.Open(path.Join(process, "mountinfo"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return mountinfo.GetMountsFromReader(file, nil)
}

// deadAmong leaves out a mount that has another on or inside it. That is its successor, or a volume that a cover would hide.
// It also leaves out targets, which publish renews.
func (s *service) deadAmong(mounts []*mountinfo.Info, next successors) []*mountinfo.Info {
	return slices.DeleteFunc(slices.Clone(mounts), func(mount *mountinfo.Info) bool {
		return next[connection(mount)] == nil || inTargetFolder(mount.Mountpoint) ||
			slices.ContainsFunc(mounts, func(other *mountinfo.Info) bool { return other.Parent == mount.ID })
	})
}

// cover mounts the same file or directory of the pool, with the same attributes, on a dead mount of the process.
func (s *service) cover(ctx context.Context, process string, dead, pool *mountinfo.Info) error {
	source, err := await(ctx, &s.calls, "open "+connection(pool)+dead.Root,
		func() (int, error) { return openBeneath(pool.Mountpoint, dead.Root) }, closeDescriptor)
	if err != nil {
		return err
	}
	defer closeDescriptor(source)
	tree, err := detachedMount(source, attributes(strings.Split(dead.Options, ",")))
	if err != nil {
		return err
	}
	defer closeDescriptor(tree)
	return inMountNamespaceOf(process, func() error {
		target, err := openMount(dead)
		if err != nil {
			return err
		}
		defer closeDescriptor(target)
		return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	})
}

// openBeneath follows no symbolic link, since a subPath may have been swapped for one that leads to another claim.
func openBeneath(root, name string) (int, error) {
	folder, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer closeDescriptor(folder)
	return unix.Openat2(folder, "."+name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
}

// openMount fails unless the mount's path still leads to that very mount.
func openMount(mount *mountinfo.Info) (int, error) {
	root, err := unix.Openat2(unix.AT_FDCWD, mount.Mountpoint, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, err
	}
	var found unix.Statx_t
	err = unix.Statx(root, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &found)
	if err == nil && found.Mnt_id == uint64(mount.ID) {
		return root, nil
	}
	closeDescriptor(root)
	return -1, errors.Join(errors.New("the path no longer leads to the mount"), err)
}

// inMountNamespaceOf does work on a thread that ends with it.
func inMountNamespaceOf(process string, work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // The main thread never ends, and would keep the namespace alive.
			defer runtime.UnlockOSThread()
			result <- inMountNamespaceOf(process, work)
			return
		}
		if err := enterMountNamespace(process); err != nil {
			result <- fmt.Errorf("enter its mount namespace: %w", err)
			return
		}
		result <- work()
	}()
	return <-result
}

func enterMountNamespace(process string) error {
	namespace, err := unix.Open(path.Join(process, "ns/mnt"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeDescriptor(namespace)
	if err := unix.Unshare(unix.CLONE_FS); err != nil { // Threads share their root, and setns refuses those that do.
		return err
	}
	return unix.Setns(namespace, unix.CLONE_NEWNS)
}
