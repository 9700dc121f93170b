package member

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/vfs"
)

// Kernel is what this agent needs of Linux beyond an agent.Machine.
type Kernel interface {
	// PrepareContainer changes the image's files as glusterd needs them.
	PrepareContainer() error
	// Daemons lists the processes that glusterd has started.
	Daemons() Daemons
	Kill(pid int)
	// Attribute reads an extended attribute of a brick's file or folder. It leaves into as it is if there is none.
	Attribute(path, name string, into []byte) error
	// Names lists so many of a folder's entries at most, in any order.
	Names(folder string, most int) ([]string, error)
	// Anchor keeps a brick's directories anchored until keepOn, which is called after each walk, says otherwise.
	Anchor(ctx context.Context, root string, keepOn func() bool) error
}

// linux is the real Kernel.
type linux struct{}

// PrepareContainer drops geo-replication, which glusterd would set up at every start by running Python some thirty times.
// It also gives glusterd a /dev/fuse to open, without which that refuses replace-brick. The mount that it then
// tries fails, to no harm: a mounter has done that part. The real device would take a privileged pod.
func (linux) PrepareContainer() error {
	for _, program := range append(vfs.Glob("/usr/lib*/glusterfs/gsyncd"), vfs.Glob("/usr/lib/*/glusterfs/gsyncd")...) {
		_ = os.Remove(program)
	}
	if err := os.Symlink(os.DevNull, "/dev/fuse"); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return prepareLogs()
}

// Daemons also reaps those that have ended. What the agent started itself is in its session, and is waited for elsewhere.
func (linux) Daemons() (found Daemons) {
	self := strconv.Itoa(os.Getpid())
	_, _, ownSession := stateOf(self)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		switch state, parent, session := stateOf(entry.Name()); {
		case parent != self || session == ownSession:
		case state == "Z":
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		default:
			if args, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline")); bytes.Contains(args, []byte("glusterfs")) {
				found = append(found, Daemon{pid, strings.Split(string(args), "\x00")})
			}
		}
	}
	return found
}

func stateOf(pid string) (state, parent, session string) {
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 3 {
		return fields[0], fields[1], fields[3]
	}
	return "", "", ""
}

func (linux) Kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }

func (linux) Attribute(path, name string, into []byte) error {
	var stat syscall.Stat_t
	// A directory's handle is a link to it. Any other is a hard link to the file, which may itself be a user's link.
	if syscall.Lstat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFLNK && stat.Nlink == 1 {
		path += "/"
	}
	if _, err := unix.Lgetxattr(path, name, into); !errors.Is(err, syscall.ENODATA) {
		return err
	}
	return nil
}

func (linux) Names(folder string, most int) ([]string, error) {
	opened, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	names, err := opened.Readdirnames(most)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}
