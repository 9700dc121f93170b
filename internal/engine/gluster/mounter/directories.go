//go:build linux

package mounter

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/internal/proof"
)

// limitAttribute is what `gluster volume quota limit-usage` sets. That command would also lock the whole pool and need every peer.
const limitAttribute = "trusted.glusterfs.quota.limit-set"

// directories are those of the claims.
type directories struct {
	root string
	// locks keep work on one directory in order, even when its caller has given up.
	locks [256]sync.Mutex
}

func (d *directories) open(name string) (path string, unlock func(), err error) {
	if !share.ValidName(name) {
		return "", nil, channel.NotDone("%q is not the name of a claim's directory", name)
	}
	hash := fnv.New32()
	_, _ = hash.Write([]byte(name))
	lock := &d.locks[hash.Sum32()%uint32(len(d.locks))]
	lock.Lock()
	return filepath.Join(d.root, name), lock.Unlock, nil
}

// create leaves the directory to root, like a fresh disk. A pod's fsGroup opens it to others.
func (d *directories) create(wanted share.Directory) (share.Directory, error) {
	path, unlock, err := d.open(wanted.Name)
	if err != nil {
		return share.Directory{}, err
	}
	defer unlock()
	if err = os.Mkdir(path, 0o755); errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(path, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		var has int64
		if has, err = limitOf(path); has > 0 {
			return share.Directory{Name: wanted.Name, Limit: has}, nil
		}
	}
	if err != nil {
		return share.Directory{}, err
	}
	return wanted, setLimit(path, wanted.Limit)
}

func (d *directories) raise(wanted share.Directory) (share.Directory, error) {
	path, unlock, err := d.open(wanted.Name)
	if err != nil {
		return share.Directory{}, err
	}
	defer unlock()
	switch has, err := limitOf(path); {
	case errors.Is(err, fs.ErrNotExist):
		return share.Directory{Name: wanted.Name}, nil
	case err != nil || has >= wanted.Limit:
		return share.Directory{Name: wanted.Name, Limit: has}, err
	}
	return wanted, setLimit(path, wanted.Limit)
}

func (d *directories) remove(removal share.Removal) (none protocol.Nothing, err error) {
	path, unlock, err := d.open(removal.Name)
	if err != nil {
		return none, err
	}
	defer unlock()
	if err := d.dropDrafts(removal.Name); err != nil {
		return none, err
	}
	if !removal.OnlyIfEmpty {
		return none, proof.Remove(path, proof.Ordered(path, "its PersistentVolume has the reclaim policy Delete", !removal.OnlyIfEmpty))
	}
	if err = syscall.Rmdir(path); errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return none, err
}

func (d *directories) list(protocol.Nothing) ([]string, error) {
	drafts, draftsErr := d.drafts()
	names, err := namesIn(d.root)
	names = slices.AppendSeq(names, maps.Keys(drafts))
	slices.Sort(names)
	return slices.Compact(names), errors.Join(draftsErr, err)
}

func namesIn(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// limitOf is 0 for a directory that has none.
func limitOf(path string) (int64, error) {
	var limits [16]byte
	if _, err := unix.Lgetxattr(path, limitAttribute, limits[:]); err != nil && !errors.Is(err, syscall.ENODATA) {
		return 0, &fs.PathError{Op: "read the limit of", Path: path, Err: err}
	}
	return int64(binary.BigEndian.Uint64(limits[:])), nil
}

func setLimit(path string, bytes int64) error {
	const defaultSoftLimit = math.MaxUint64
	if bytes <= 0 {
		return channel.NotDone("a limit must be above 0")
	}
	limits := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(bytes)), defaultSoftLimit)
	if err := unix.Lsetxattr(path, limitAttribute, limits, 0); err != nil {
		return &fs.PathError{Op: "set the limit of", Path: path, Err: err}
	}
	return nil
}
