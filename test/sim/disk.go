package sim

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// writeback is how long the kernel keeps written data from the disk, unless it is synced.
const writeback = 5 * time.Second

// diskLock guards all disks. It is taken after the world's lock.
var diskLock sync.Mutex

// Disk is a file system in memory. Its methods are for models, which name files from its root. Agents reach it through package vfs.
type Disk struct {
	name string
	root *inode
	size int64
	full bool
	// removals counts what agents have removed or renamed away, but for their own notes.
	removals int
}

// inode is a file, or with entries a folder. A change of a folder is on the disk at once.
type inode struct {
	entries map[string]*inode
	// Bytes of data are never overwritten in place, so durable may share them.
	data, durable []byte
	// dirtyAt is zero while all data is durable.
	dirtyAt, changedAt time.Time
}

func newFolder() *inode { return &inode{entries: map[string]*inode{}} }

func newDisk(name string) *Disk { return &Disk{name: name, root: newFolder(), size: 1 << 40} }

// Path is the one by which agents know a file of the disk.
func (d *Disk) Path(name string) string { return path.Join("/", d.name, name) }

// Name is the reverse of Path.
func (d *Disk) Name(path string) string { return strings.TrimPrefix(path, d.Path("")) }

func (d *Disk) find(name string) *inode {
	at := d.root
	for part := range strings.SplitSeq(name, "/") {
		if at != nil && part != "" && part != "." {
			at = at.entries[part]
		}
	}
	return at
}

func (d *Disk) mkdirAll(name string) (*inode, error) {
	at := d.root
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." {
			continue
		}
		if at.entries[part] == nil && d.full {
			return nil, syscall.ENOSPC
		} else if at.entries[part] == nil {
			at.entries[part] = newFolder()
		}
		if at = at.entries[part]; at.entries == nil {
			return nil, syscall.ENOTDIR
		}
	}
	return at, nil
}

func (d *Disk) set(file *inode, data []byte) error {
	const block = 4 << 10
	if d.full && (len(data)+block-1)/block > (len(file.data)+block-1)/block {
		return syscall.ENOSPC
	}
	if file.settle(); file.dirtyAt.IsZero() {
		file.dirtyAt = time.Now()
	}
	file.data, file.changedAt = data, time.Now()
	return nil
}

func (f *inode) sync() { f.durable, f.dirtyAt = slices.Clip(f.data), time.Time{} }

func (f *inode) settle() {
	if !f.dirtyAt.IsZero() && time.Since(f.dirtyAt) > writeback {
		f.sync()
	}
}

func (f *inode) walk(name string, visit func(name string, file *inode)) {
	if f.entries == nil {
		visit(name, f)
	}
	for _, entry := range slices.Sorted(maps.Keys(f.entries)) {
		f.entries[entry].walk(path.Join(name, entry), visit)
	}
}

func (f *inode) clone() *inode {
	copied := &inode{entries: maps.Clone(f.entries), data: slices.Clip(f.data), durable: slices.Clip(f.data), changedAt: f.changedAt}
	for name, entry := range copied.entries {
		copied.entries[name] = entry.clone()
	}
	return copied
}

func withDisks[Result any](work func() Result) Result {
	diskLock.Lock()
	defer diskLock.Unlock()
	return work()
}

func (d *Disk) do(work func()) {
	diskLock.Lock()
	defer diskLock.Unlock()
	work()
}

// Read returns a file, which the caller must not change.
func (d *Disk) Read(name string) (text []byte, exists bool) {
	d.do(func() {
		if file := d.find(name); file != nil {
			text, exists = file.data, true
		}
	})
	return text, exists
}

// Text is empty for a file that does not exist.
func (d *Disk) Text(name string) string {
	text, _ := d.Read(name)
	return string(text)
}

// Write replaces a file whole and durably, or fails.
func (d *Disk) Write(name string, text []byte) error {
	return withDisks(func() error {
		folder, err := d.mkdirAll(path.Dir(name))
		if file := (&inode{}); err == nil {
			if err = d.set(file, text); err == nil {
				file.sync()
				folder.entries[path.Base(name)] = file
			}
		}
		return err
	})
}

// Append does not sync. What is appended to a file that has gone is lost, as it is for a process that holds that open.
func (d *Disk) Append(name string, text []byte) error {
	return withDisks(func() error {
		if file := d.find(name); file != nil {
			return d.set(file, append(file.data, text...))
		}
		return nil
	})
}

// Sync makes a file durable.
func (d *Disk) Sync(name string) {
	d.do(func() {
		if file := d.find(name); file != nil {
			file.sync()
		}
	})
}

// Remove deletes a file or a folder.
func (d *Disk) Remove(name string) { d.do(func() { d.remove(name) }) }

func (d *Disk) remove(name string) {
	if folder := d.find(path.Dir(name)); folder != nil {
		delete(folder.entries, path.Base(name))
	}
}

// Files names all that are under a folder, in order.
func (d *Disk) Files(folder string) (names []string) {
	d.do(func() {
		if top := d.find(folder); top != nil {
			top.walk(folder, func(name string, _ *inode) { names = append(names, name) })
		}
	})
	return names
}

// Full reports whether writes fail.
func (d *Disk) Full() bool { return withDisks(func() bool { return d.full }) }

// Removals changes whenever an agent takes away anything but its own notes.
func (d *Disk) Removals() int { return withDisks(func() int { return d.removals }) }

func (d *Disk) resize(size int64) { d.do(func() { d.size, d.full = size, false }) }

// losePower leaves each file that was not synced as it was before, as it is, or empty if it was written anew.
func (d *Disk) losePower(roll func(int) int) {
	d.do(func() {
		d.root.walk("", func(_ string, file *inode) {
			if file.settle(); file.dirtyAt.IsZero() {
				return
			}
			appended := strings.HasPrefix(string(file.data), string(file.durable))
			if luck := roll(3); luck == 1 && !appended {
				file.data = nil
			} else if luck != 2 {
				file.data = file.durable
			}
			file.sync()
		})
	})
}
