// Package vfs is the agents' way to files. It is the operating system's, unless the simulation has put
// one in its place whose disks fill up, and forget in a power cut what was not synced.
package vfs

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// File is the part of os.File that agents use.
type File interface {
	fs.File
	io.ReaderAt
	io.Seeker
	io.Writer
	io.WriterAt
	Name() string
	Sync() error
	Truncate(size int64) error
}

// FileSystem has the calls of package os from which all others here are made.
type FileSystem interface {
	OpenFile(path string, flag int, mode fs.FileMode) (File, error)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	MkdirAll(path string, mode fs.FileMode) error
	RemoveAll(path string) error
	Rename(from, to string) error
	Link(from, to string) error
	// Space is the room on the volume that holds path, in bytes. Both are 0 if that cannot be read.
	Space(path string) (free, total int64)
}

// The calls in force.
var (
	OpenFile  = openFile
	Stat      = os.Stat
	ReadDir   = os.ReadDir
	MkdirAll  = os.MkdirAll
	RemoveAll = os.RemoveAll
	Rename    = os.Rename
	Link      = os.Link
	Space     = space
)

// Use replaces the operating system's files for the whole process. It must come before any agent runs.
func Use(files FileSystem) {
	OpenFile, Stat, ReadDir, MkdirAll = files.OpenFile, files.Stat, files.ReadDir, files.MkdirAll
	RemoveAll, Rename, Link, Space = files.RemoveAll, files.Rename, files.Link, files.Space
}

func openFile(path string, flag int, mode fs.FileMode) (File, error) {
	return os.OpenFile(path, flag, mode)
}

func space(path string) (free, total int64) {
	var stat syscall.Statfs_t
	if syscall.Statfs(path, &stat) != nil {
		return 0, 0
	}
	block := int64(stat.Bsize) //nolint:unconvert // The type differs between platforms.
	return int64(stat.Bavail) * block, int64(stat.Blocks) * block
}
