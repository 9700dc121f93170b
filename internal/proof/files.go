package proof

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"drover.dev/drover/internal/vfs"
)

// Superseded proves that the file at successor makes the one at path needless. It checks the successor and syncs it.
func Superseded(path, successor string, check func(path string) error) Proof {
	whole := check(successor) == nil && vfs.Sync(successor) == nil && vfs.Sync(filepath.Dir(successor)) == nil
	return given(whole, path, filepath.Base(successor)+" has taken its place")
}

// Remove deletes a file or a folder that holds data.
func Remove(path string, proof Proof) error {
	if err := proof.Allows(path); err != nil {
		return err
	}
	slog.Info("removing files", "path", path, "because", proof)
	return vfs.RemoveAll(path)
}

// Replace puts a draft in the place of a file that holds data.
func Replace(path, draft string, proof Proof) error {
	if err := proof.Allows(path); err != nil {
		return err
	}
	if err := vfs.Rename(draft, path); err != nil {
		return err
	}
	return vfs.Sync(filepath.Dir(path))
}

// TrimZeros cuts a file to the given length, once it has seen that only zeros follow.
func TrimZeros(path string, length int64) error {
	file, err := vfs.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	end, err := EndOfData(file)
	if err := errors.Join(err, Empty(path, Look{Taken: err == nil, FoundData: end > length}).Allows(path)); err != nil {
		return err
	}
	return errors.Join(file.Truncate(length), file.Sync())
}

// EndOfData is the length of a file less the zeros at its end, such as a power cut leaves.
func EndOfData(file vfs.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	block := make([]byte, 4<<10)
	for end := info.Size(); end > 0; {
		start := max(end-int64(len(block)), 0)
		if _, err := file.ReadAt(block[:end-start], start); err != nil {
			return 0, err
		}
		if data := bytes.TrimRight(block[:end-start], "\x00"); len(data) > 0 {
			return start + int64(len(data)), nil
		}
		end = start
	}
	return 0, nil
}
