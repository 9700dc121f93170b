package agent

import (
	"bytes"
	"os"
	"path/filepath"

	"drover.dev/drover/internal/proof"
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
	if err := proof.Sync(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return proof.Sync(folder)
}
