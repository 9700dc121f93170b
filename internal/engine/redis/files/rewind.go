package files

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/vfs"
)

// Journal lists the append-only files of a volume. The base has no path unless it is a snapshot.
func Journal(dataDir string) (base agent.BaseFile, logs []agent.LogFile, err error) {
	dir := filepath.Join(dataDir, AppendDir)
	parts, err := readManifest(dir)
	for _, p := range parts {
		switch at, sequence := filepath.Join(dir, p.name), int64(p.sequence); {
		case !p.isBase:
			logs = append(logs, agent.LogFile{Path: at, Sequence: sequence, Previous: sequence - 1})
		case p.isSnapshot():
			base = agent.BaseFile{Path: at, From: BegunAt(at) + 1}
		}
	}
	if len(logs) > 0 {
		base.Sequence = logs[0].Sequence
	} else if err == nil {
		err = errors.New("the server has no log yet")
	}
	return base, logs, err
}

// Rewind makes append-only files of a base in the folder and its log, which is cut before a second.
func Rewind(folder, base string, log vfs.File, second int64) ([]string, error) {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	reader, end := readLog(log, 0, size), int64(0)
	for ; reader.offset < size; end = reader.offset {
		if err := reader.unit(); errors.Is(err, errTorn) || reader.stamp >= second {
			break
		} else if err != nil {
			return nil, protocol.Lasting("the log is garbled after %d bytes: %w", end, err)
		}
	}
	const baseName, logName = "appendonly.aof.1.base.rdb", "appendonly.aof.1.incr.aof"
	dir := filepath.Join(folder, AppendDir)
	err = errors.Join(
		log.Truncate(end), log.Sync(),
		vfs.EnsureFile(filepath.Join(dir, manifestName), fmt.Appendf(nil, "file %s seq 1 type b\nfile %s seq 1 type i\n", baseName, logName)),
		vfs.Rename(filepath.Join(folder, base), filepath.Join(dir, baseName)), vfs.Rename(log.Name(), filepath.Join(dir, logName)),
	)
	return []string{path.Join(AppendDir, baseName), path.Join(AppendDir, logName), Manifest}, err
}
