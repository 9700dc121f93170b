//go:build linux

package node

import (
	"errors"
	"fmt"
	"os"
	"path"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBrokenFUSEMountIsCoveredAndRemoved(t *testing.T) {
	if _, err := os.Stat("/dev/fuse"); err != nil {
		t.Skip("there is no FUSE")
	}
	if !inOwnMounts(t) {
		return
	}
	source, target := t.TempDir(), path.Join(t.TempDir(), "mount")
	// Nobody reads the device, so the mount hangs until that is closed, and is dead from then on.
	mountHung := func() (device int) {
		device, err := unix.Open("/dev/fuse", unix.O_RDWR, 0)
		must(t, errors.Join(err, os.Mkdir(target, 0o750)))
		must(t, unix.Mount("pool", target, glusterType, 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions", device)))
		return device
	}
	defer closeDescriptor(mountHung())
	must(t, unbind(target))

	closeDescriptor(mountHung())
	if _, err := os.ReadDir(target); !errors.Is(err, unix.ENOTCONN) {
		t.Fatalf("the mount is not dead: %v", err)
	}
	directory, err := unix.Open(source, unix.O_PATH, 0)
	must(t, err)
	defer closeDescriptor(directory)
	must(t, bind(directory, target, attributes(nil)))
	_, err = os.ReadDir(target)
	must(t, errors.Join(err, unbind(target)))
	if _, err := os.Stat(target); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the target is left: %v", err)
	}
}
