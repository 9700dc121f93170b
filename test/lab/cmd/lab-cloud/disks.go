//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// disks keeps each volume's files in a folder named after it.
type disks struct{ folder string }

func (d disks) path(volume string) string { return filepath.Join(d.folder, volume) }

// create makes a folder that only root may write, like a fresh disk, so that pods depend on fsGroup.
func (d disks) create(volume string) error { return os.MkdirAll(d.path(volume), 0o755) }

// bound mounts a tmpfs of the given size on the volume's folder, or resizes the one that is there.
func (d disks) bound(volume string, bytes int64) error {
	flags, options := uintptr(syscall.MS_REMOUNT), fmt.Sprintf("size=%d", bytes)
	if !d.mounted(volume) {
		flags, options = 0, options+",mode=755"
	}
	if err := syscall.Mount("tmpfs", d.path(volume), "tmpfs", flags, options); err != nil {
		return fmt.Errorf("mount %s: %w", d.path(volume), err)
	}
	return nil
}

func (d disks) mounted(volume string) bool {
	var inner, outer syscall.Stat_t
	return syscall.Stat(d.path(volume), &inner) == nil && syscall.Stat(d.folder, &outer) == nil && inner.Dev != outer.Dev
}

func (d disks) remove(volume string) error {
	if d.mounted(volume) {
		if err := syscall.Unmount(d.path(volume), syscall.MNT_DETACH); err != nil {
			return fmt.Errorf("unmount %s: %w", d.path(volume), err)
		}
	}
	return os.RemoveAll(d.path(volume))
}
