package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Open opens a file or a folder for reading.
func Open(path string) (File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// Reading gives read an open file, and closes that afterwards.
func Reading[Result any](path string, read func(File) (Result, error)) (none Result, err error) {
	file, err := Open(path)
	if err != nil {
		return none, err
	}
	defer func() { _ = file.Close() }()
	return read(file)
}

// ReadFile returns all of a file.
func ReadFile(path string) ([]byte, error) {
	return Reading(path, func(file File) ([]byte, error) { return io.ReadAll(file) })
}

// ReadFields reads lines of NAME=VALUE. A file that does not exist has none.
func ReadFields(path string) (map[string]string, error) {
	text, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			fields[name] = value
		}
	}
	return fields, err
}

// Exists is also true for what cannot be looked at, since unknown is not absent.
func Exists(path string) bool {
	_, err := Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// IsDir reports whether there is a folder at path.
func IsDir(path string) bool {
	info, err := Stat(path)
	return err == nil && info.IsDir()
}

// Size is 0 for a file that cannot be looked at.
func Size(path string) int64 {
	if info, err := Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// byPath lets package fs work on whole paths.
type byPath struct{}

func (byPath) Open(path string) (fs.File, error)          { return Open(path) }
func (byPath) Stat(path string) (fs.FileInfo, error)      { return Stat(path) }
func (byPath) ReadDir(path string) ([]fs.DirEntry, error) { return ReadDir(path) }

// Glob takes a pattern that is well formed.
func Glob(pattern string) []string {
	found, _ := fs.Glob(byPath{}, filepath.Clean(pattern))
	return found
}

// WalkDir is filepath.WalkDir.
func WalkDir(root string, visit fs.WalkDirFunc) error { return fs.WalkDir(byPath{}, root, visit) }
