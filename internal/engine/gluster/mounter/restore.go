//go:build linux

package mounter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/engine/gluster/archive"
	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// draftsDir is beside the claims' directories, where no pod can reach it. It has a folder DIRECTORY.RANDOM for each attempt at a restore.
const draftsDir = "restoring"

func (m *Mounter) restore(ctx context.Context, wanted share.Restoration) (protocol.Nothing, error) {
	return mounted(m, func(at backup.Location) (protocol.Nothing, error) {
		return agent.OnStore(at, func(from *store.Store) (protocol.Nothing, error) {
			return protocol.Nothing{}, m.directories.restore(ctx, from, wanted)
		})
	})(ctx, wanted.Backup.Location)
}

// restore fills a draft and then renames it. So a claim's directory is whole if it exists, and no attempt ever writes into one.
func (d *directories) restore(ctx context.Context, from *store.Store, wanted share.Restoration) error {
	if !share.ValidName(wanted.Name) {
		return channel.NotDone("%q is not the name of a claim's directory", wanted.Name)
	}
	final := filepath.Join(d.root, wanted.Name)
	if _, err := os.Lstat(final); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	manifest, err := from.Need(ctx, wanted.Backup.Name)
	if err != nil {
		return err
	}
	if err := cmp.Or(wanted.Check(&manifest.Summary), d.dropDrafts(wanted.Name)); err != nil {
		return err
	}
	draft := d.newDraft(wanted.Name)
	if err := cmp.Or(os.MkdirAll(d.root, 0o755), os.MkdirAll(draft, 0o700)); err != nil {
		return err
	}
	defer func() { _ = dropDraft(draft) }() // What stays is dropped by the next attempt, or by the sweep.
	root, err := os.OpenRoot(draft)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := cmp.Or(archive.Restore(ctx, from, manifest, wanted.Group(), root), ctx.Err()); err != nil {
		return err
	}
	if err := os.Rename(draft, final); err != nil {
		return err
	}
	return vfs.Sync(d.root)
}

func (d *directories) draftsRoot() string { return filepath.Join(filepath.Dir(d.root), draftsDir) }

func (d *directories) newDraft(name string) string {
	return filepath.Join(d.draftsRoot(), name+"."+rand.Text())
}

// drafts returns their paths, by the directory that each is for.
func (d *directories) drafts() (map[string][]string, error) {
	names, err := namesIn(d.draftsRoot())
	paths := map[string][]string{}
	for _, draft := range names {
		name, _, _ := strings.Cut(draft, ".")
		paths[name] = append(paths[name], filepath.Join(d.draftsRoot(), draft))
	}
	return paths, err
}

// dropDrafts renames each first. Another mounter may still be filling it, and must not make a claim's directory of what is left.
func (d *directories) dropDrafts(name string) error {
	drafts, err := d.drafts()
	for _, draft := range drafts[name] {
		taken := d.newDraft(name)
		if failure := os.Rename(draft, taken); !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure, dropDraft(taken))
		}
	}
	return err
}

func dropDraft(path string) error {
	if !vfs.Exists(path) {
		return nil
	}
	return proof.Remove(path, proof.Ordered(path, "it is an unfinished restore, which no pod has seen", filepath.Base(filepath.Dir(path)) == draftsDir))
}
