package member

import (
	"io/fs"
	"os"
	"path/filepath"

	"drover.dev/drover/internal/vfs"
)

const (
	logDir = "/var/log/glusterfs"
	// mostLog bounds each log that stays in the container.
	mostLog = 4 << 20
)

// prepareLogs sends glusterd's log to the container's.
func prepareLogs() error {
	if err := os.MkdirAll(filepath.Join(logDir, "bricks"), 0o750); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(logDir, "glusterd.log"))
	return os.Symlink("/dev/stdout", filepath.Join(logDir, "glusterd.log"))
}

// trimLogs keeps the other logs from filling the node's disk. Gluster appends, so they can be cut under it.
func (m *Member) trimLogs() {
	_ = vfs.WalkDir(m.host.Root+logDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && vfs.Size(path) > mostLog {
			_ = vfs.WriteFile(path, nil)
		}
		return nil
	})
}
