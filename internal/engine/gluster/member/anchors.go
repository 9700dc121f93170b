package member

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/gluster/brick"
)

// A directory's anchor marks the replica set that has the last word on its owner and mode. Gluster sets none while a volume has one
// set. Once it has two, a client that looks up a directory with no anchor can reset it to root and mode 000 on every brick
// (dht_revalidate_cbk). So the first set anchors its directories before the volume grows.
const (
	anchorAttribute = "trusted.glusterfs.dht.mds"
	layoutAttribute = "trusted.glusterfs.dht"
	// clientsCatchUp is how long after the growth a client may still make directories in the old way.
	clientsCatchUp = time.Minute
	// watchLimit is the kernel's, for all of root's processes on the node.
	watchLimit = "fs.inotify.max_user_watches"
)

// wholeRange ends the layout of a directory that was made when the volume had one set.
var wholeRange = []byte{0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff}

func (m *Member) keepAnchors(ctx context.Context) {
	for agent.Pause(ctx, tendInterval) {
		if !m.outgrowsFirstSet() {
			m.unanchored.Store(nil)
			continue
		}
		if err := m.anchorThroughGrowth(ctx); err != nil {
			slog.Error("the directories cannot be prepared for more members", "error", err)
			m.unanchored.Store(new(err.Error()))
			agent.Pause(ctx, 10*time.Second)
		}
	}
}

func (m *Member) outgrowsFirstSet() bool {
	settings := m.settings.Get()
	if settings == nil || settings.Members <= brick.Copies {
		return false
	}
	volume, _ := m.store.readVolume()
	return volume != nil && len(volume.Bricks) == brick.Copies && m.disk.hasFiles(volume)
}

func (m *Member) anchorThroughGrowth(ctx context.Context) error {
	defer m.anchored.Store(false)
	neededAt := time.Now()
	return m.kernel.Anchor(ctx, m.disk.path(), func() bool {
		m.unanchored.Store(nil)
		if m.anchored.Store(true); !agent.Pause(ctx, 2*time.Second) {
			return false
		}
		if m.outgrowsFirstSet() {
			neededAt = time.Now()
		}
		return time.Since(neededAt) < clientsCatchUp
	})
}

func (linux) Anchor(ctx context.Context, root string, keepOn func() bool) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()
	limit, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(watchLimit, ".", "/"))
	if err != nil {
		return err
	}
	allowed, _ := strconv.ParseInt(strings.TrimSpace(string(limit)), 10, 64)
	tree := &anchorer{root: root, watcher: watcher, mostWatched: allowed * 3 / 4}
	go tree.follow(ctx)
	for {
		tree.watched.Store(0) // Watching a directory again takes nothing more.
		if err := tree.walk(ctx, root); err != nil || !keepOn() {
			return err
		}
	}
}

// anchorer anchors the directories of a brick, and each new one as it appears.
type anchorer struct {
	root    string
	watcher *fsnotify.Watcher
	watched atomic.Int64
	// mostWatched leaves some watches to the node's other users of inotify.
	mostWatched int64
}

// follow leaves what it fails at, or misses, to the next walk.
func (a *anchorer) follow(ctx context.Context) {
	for {
		select {
		case err, open := <-a.watcher.Errors:
			if !open {
				return
			}
			slog.Warn("new directories may have been missed until the next walk", "error", err)
		case event, open := <-a.watcher.Events:
			if !open {
				return
			}
			// A directory gets its layout just after it is made, which counts as a change of mode.
			if event.Has(fsnotify.Create) {
				_ = a.walk(ctx, event.Name)
			} else if event.Has(fsnotify.Chmod) && event.Name != a.root {
				_ = anchor(event.Name)
			}
		}
	}
}

func (a *anchorer) walk(ctx context.Context, from string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.IsDir():
			return err
		case filepath.Dir(path) == a.root && strings.HasPrefix(entry.Name(), ".glusterfs"):
			return fs.SkipDir
		}
		// A directory that is made in one that nobody watches would have no anchor until the next walk.
		if a.watched.Add(1) > a.mostWatched || errors.Is(a.watcher.Add(path), syscall.ENOSPC) {
			return fmt.Errorf("it has more directories than the node lets it watch; raise the sysctl %s to twice their number", watchLimit)
		}
		if path == a.root {
			return ctx.Err()
		}
		return errors.Join(anchor(path), ctx.Err())
	})
}

func anchor(path string) error {
	var layout [16]byte
	_, err := unix.Lgetxattr(path, layoutAttribute, layout[:])
	if err == nil && bytes.HasSuffix(layout[:], wholeRange) {
		err = unix.Lsetxattr(path, anchorAttribute, make([]byte, 4), unix.XATTR_CREATE)
	}
	if err == nil || errors.Is(err, syscall.ENODATA) || errors.Is(err, syscall.EEXIST) || errors.Is(err, syscall.ENOENT) {
		return nil
	}
	return &os.PathError{Op: "anchor", Path: path, Err: err}
}
