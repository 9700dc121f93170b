//go:build linux

package mounter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine/gluster/archive"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/share"
)

// Save writes the archive of one claim. It reads through the admin mount, of which the kernel caches no names and no sizes.
func (m *Mounter) Save(ctx context.Context, order backup.Order, write agent.WriteFile) error {
	if !share.ValidName(order.Directory) {
		return channel.NotDone("%q is not the name of a claim's directory", order.Directory)
	}
	whole := func() error { return reachesAll(m.admin.point, order.ReplicaSets) }
	_, err := mounted(m, func(name string) (none protocol.Nothing, err error) {
		root, err := os.OpenRoot(filepath.Join(m.directories.root, name))
		if errors.Is(err, fs.ErrNotExist) && whole() == nil {
			return none, protocol.Lasting("the pool has no directory for the claim %s; delete that claim", order.Group)
		} else if err != nil {
			return none, err
		}
		defer func() { _ = root.Close() }()
		return none, archive.Save(ctx, root, whole, archive.PartSize, write)
	})(ctx, order.Directory)
	if err != nil && !errors.Is(err, protocol.ErrLasting) {
		return fmt.Errorf("claim %s: %w", order.Group, err)
	}
	return err
}

// reachesAll is needed because Gluster lists a directory without the files of a replica set that it cannot reach, and gives no error.
func reachesAll(point string, sets int) error {
	answer := make([]byte, 64<<10)
	count, err := unix.Getxattr(point, "trusted.glusterfs.pathinfo", answer)
	if err != nil {
		return fmt.Errorf("the mount does not tell which members it reaches: %s", err.Error()) // It must not pass for an error of a file.
	}
	if reached := setsWithQuorum(string(answer[:count])); reached < sets {
		return fmt.Errorf("the mount reaches only %d of %d replica sets", reached, sets)
	}
	return nil
}

// setsWithQuorum reads a list of the bricks that have answered, such as (<REPLICATE:v-replicate-0> <POSIX(/a):host:/a/> <POSIX(/b):…>).
func setsWithQuorum(pathInfo string) (sets int) {
	for _, set := range strings.Split(pathInfo, "<REPLICATE:")[1:] {
		if strings.Count(set, "<POSIX(") >= brick.Copies-1 {
			sets++
		}
	}
	return sets
}
