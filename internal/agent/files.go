package agent

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

// EnsureFile replaces a file durably, unless it has that text already. So a full disk does not fail a start that changes nothing.
func EnsureFile(path string, text []byte) error {
	if has, err := os.ReadFile(path); err == nil && bytes.Equal(has, text) {
		return nil
	}
	return ReplaceFile(path, text, true)
}

// ReplaceFile replaces a file whole. If durable, it returns once that would survive a power cut.
func ReplaceFile(path string, text []byte, durable bool) error {
	folder, draft := filepath.Dir(path), path+".new"
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	if !durable {
		return os.Rename(draft, path)
	}
	if err := flush(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return flush(folder)
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
