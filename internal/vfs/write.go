package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Create opens a new or emptied file for reading and writing.
func Create(path string) (File, error) {
	return OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Fill creates a file, and syncs what fill has written to it.
func Fill(path string, fill func(File) error) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Sync(), file.Close())
}

// WriteFile writes a file that only this user can read, and the folders above it.
func WriteFile(path string, text []byte) error {
	if err := MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// Sync returns once a file or a folder would survive a power cut.
func Sync(path string) error {
	file, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// EnsureFile replaces a file durably, unless it has that text already. So a full disk does not fail a start that changes nothing.
func EnsureFile(path string, text []byte) error {
	if has, err := ReadFile(path); err == nil && bytes.Equal(has, text) {
		return nil
	}
	return ReplaceFile(path, text, true)
}

// ReplaceFile replaces a file whole. If durable, it returns once that would survive a power cut.
func ReplaceFile(path string, text []byte, durable bool) error {
	draft := path + ".new"
	err := WriteFile(draft, text)
	if err == nil && durable {
		err = Sync(draft)
	}
	if err == nil {
		err = Rename(draft, path)
	}
	if err == nil && durable {
		err = Sync(filepath.Dir(path))
	}
	return err
}

// Overwrite writes into the blocks that a file has, which works on a full disk. It pads with spaces, and a crash can leave a mix of both texts.
func Overwrite(path string, text []byte) error {
	file, err := OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(fmt.Appendf(nil, "%s%*s", text, max(int(Size(path))-len(text), 0), ""))
	return errors.Join(err, file.Sync(), file.Close())
}

// CopyDir follows links, such as those of a mounted Secret. The copies can be read by this user alone.
func CopyDir(from, to string) error {
	entries, err := ReadDir(from)
	err = errors.Join(err, MkdirAll(to, 0o750))
	for _, entry := range entries {
		source, copied := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if IsDir(source) {
			err = errors.Join(err, CopyDir(source, copied))
		} else if text, readErr := ReadFile(source); readErr != nil {
			err = errors.Join(err, readErr)
		} else {
			err = errors.Join(err, WriteFile(copied, text))
		}
	}
	return err
}
