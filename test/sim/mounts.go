package sim

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"drover.dev/drover/internal/vfs"
)

// mounts are the disks of the containers that run, by the first part of their paths. They are the agents' vfs.FileSystem.
type mounts map[string]*Disk

var mounted = mounts{}

func mountSimulatedDisks() { vfs.Use(mounted) }

// mount lets agents reach the disk, or cuts off one that has been killed.
func (d *Disk) mount(on bool) {
	d.do(func() {
		if delete(mounted, d.name); on {
			mounted[d.name] = d
		}
	})
}

// on gives work the disk that holds a path, and the name there.
func (m mounts) on(operation, whole string, work func(d *Disk, name string) error) error {
	diskLock.Lock()
	defer diskLock.Unlock()
	top, name, _ := strings.Cut(strings.TrimPrefix(whole, "/"), "/")
	err := error(syscall.ESTALE)
	if d := m[top]; d != nil {
		err = work(d, path.Clean(name))
	} else if whole == "" {
		err = syscall.ENOENT
	}
	if err != nil {
		return &fs.PathError{Op: operation, Path: whole, Err: err}
	}
	return nil
}

func (m mounts) OpenFile(whole string, flag int, _ fs.FileMode) (opened vfs.File, err error) {
	err = m.on("open", whole, func(d *Disk, name string) error {
		found, folder := d.find(name), d.find(path.Dir(name))
		switch {
		case found == nil && (flag&os.O_CREATE == 0 || folder == nil):
			return syscall.ENOENT
		case found == nil:
			found = &inode{}
			folder.entries[path.Base(name)] = found
		case flag&os.O_TRUNC != 0:
			_ = d.set(found, nil) // It takes no room.
		}
		opened = &file{path: whole, inode: found}
		return nil
	})
	return opened, err
}

func (m mounts) Stat(whole string) (info fs.FileInfo, err error) {
	err = m.on("stat", whole, func(d *Disk, name string) error {
		found := d.find(name)
		if found == nil {
			return syscall.ENOENT
		}
		info = found.info(path.Base(whole))
		return nil
	})
	return info, err
}

func (m mounts) ReadDir(whole string) (entries []fs.DirEntry, err error) {
	err = m.on("open", whole, func(d *Disk, name string) error {
		folder := d.find(name)
		if folder == nil {
			return syscall.ENOENT
		}
		for _, entry := range slices.Sorted(maps.Keys(folder.entries)) {
			entries = append(entries, fs.FileInfoToDirEntry(folder.entries[entry].info(entry)))
		}
		return nil
	})
	return entries, err
}

func (m mounts) MkdirAll(whole string, _ fs.FileMode) error {
	return m.on("mkdir", whole, func(d *Disk, name string) error {
		_, err := d.mkdirAll(name)
		return err
	})
}

func (m mounts) RemoveAll(whole string) error {
	return m.on("remove", whole, func(d *Disk, name string) error {
		d.takeAway(name)
		return nil
	})
}

func (d *Disk) takeAway(name string) {
	if !strings.HasPrefix(name, "drover/") && d.find(name) != nil {
		d.removals++
	}
	d.remove(name)
}

func (m mounts) Link(from, to string) error   { return m.link(from, to, false) }
func (m mounts) Rename(from, to string) error { return m.link(from, to, true) }

func (m mounts) link(from, to string, moves bool) error {
	return m.on("rename", from, func(d *Disk, name string) error {
		found, folder := d.find(name), d.find(path.Dir(d.Name(to)))
		if found == nil || folder == nil {
			return syscall.ENOENT
		}
		switch replaced := folder.entries[path.Base(to)]; {
		case replaced == nil:
		case !moves || len(replaced.entries) > 0:
			return syscall.EEXIST
		case !found.dirtyAt.IsZero(): // A power cut may bring back what it has replaced.
			if replaced.settle(); !replaced.dirtyAt.IsZero() {
				found.dirtyAt = replaced.dirtyAt
			}
			found.durable = replaced.durable
		}
		if folder.entries[path.Base(to)] = found; moves {
			d.takeAway(name)
		}
		return nil
	})
}

func (m mounts) Space(whole string) (free, total int64) {
	_ = m.on("statfs", whole, func(d *Disk, _ string) error {
		if free, total = d.size, d.size; d.full {
			free = 0
		}
		return nil
	})
	return free, total
}

// file is an open file.
type file struct {
	path   string
	inode  *inode
	offset int64
}

func (f *file) Name() string { return f.path }
func (*file) Close() error   { return nil }

func (f *file) Stat() (fs.FileInfo, error) {
	return withDisks(func() fs.FileInfo { return f.inode.info(path.Base(f.path)) }), nil
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	data := withDisks(func() []byte { return f.inode.data })
	count := copy(into, data[min(offset, int64(len(data))):])
	if count < len(into) {
		return count, io.EOF
	}
	return count, nil
}

func (f *file) Read(into []byte) (int, error) {
	count, err := f.ReadAt(into, f.offset)
	f.offset += int64(count)
	return count, err
}

func (f *file) WriteAt(text []byte, offset int64) (int, error) {
	err := mounted.on("write", f.path, func(d *Disk, _ string) error {
		data := make([]byte, max(len(f.inode.data), int(offset)+len(text)))
		copy(data, f.inode.data)
		copy(data[offset:], text)
		return d.set(f.inode, data)
	})
	if err != nil {
		return 0, err
	}
	return len(text), nil
}

func (f *file) Write(text []byte) (int, error) {
	count, err := f.WriteAt(text, f.offset)
	f.offset += int64(count)
	return count, err
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	size := withDisks(func() int64 { return int64(len(f.inode.data)) })
	f.offset = offset + map[int]int64{io.SeekCurrent: f.offset, io.SeekEnd: size}[whence]
	return f.offset, nil
}

func (f *file) Truncate(size int64) error {
	return mounted.on("truncate", f.path, func(d *Disk, _ string) error {
		data := make([]byte, size)
		copy(data, f.inode.data)
		return d.set(f.inode, data)
	})
}

func (f *file) Sync() error {
	return mounted.on("sync", f.path, func(*Disk, string) error {
		f.inode.sync()
		return nil
	})
}

type fileInfo struct {
	// FileInfo is nil. It stands in for Sys, which nobody calls.
	fs.FileInfo
	name      string
	size      int64
	mode      fs.FileMode
	changedAt time.Time
}

func (f *inode) info(name string) fs.FileInfo {
	info := fileInfo{name: name, size: int64(len(f.data)), changedAt: f.changedAt}
	if f.entries != nil {
		info.mode = fs.ModeDir
	}
	return info
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.changedAt }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
