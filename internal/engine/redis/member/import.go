package member

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
)

// These match the report of the server's own check of a snapshot.
var (
	notASnapshot  = regexp.MustCompile(`Wrong signature`)
	unknownFormat = regexp.MustCompile(`Can't handle RDB format version \d+`)
	usedMemory    = regexp.MustCompile(`AUX FIELD used-mem = '(\d+)'`)
	otherDatabase = regexp.MustCompile(`Selecting DB ID ([1-9]\d*)`)
)

// Import takes one RDB file, whatever its name.
func (*Member) Import(_, paths []string) (map[string]string, error) {
	if len(paths) != 1 {
		return nil, protocol.Lasting("%s is in a folder of %d files; name one RDB file in each of restore.paths", paths[0], len(paths))
	}
	return map[string]string{paths[0]: files.Snapshot}, nil
}

// CheckImport has the server's own program read all of the file.
func (m *Member) CheckImport(_ context.Context, folder string) error {
	report, loads := files.CheckerOf(m.host, m.binary)(filepath.Join(folder, files.Snapshot))
	switch {
	case loads:
	case unknownFormat.Match(report):
		return fmt.Errorf("it is from a newer server (%s); raise version", unknownFormat.Find(report))
	case notASnapshot.Match(report):
		return errors.New("it is compressed, is no RDB file, or is one of Valkey 9, which Redis cannot read")
	default:
		return errors.New("it is cut short or damaged")
	}
	if database := otherDatabase.FindSubmatch(report); database != nil && m.host.Group != node.DataGroup {
		return fmt.Errorf("it has keys in database %s, and a RedisCluster has only 0; use the kind Redis", database[1])
	}
	if used := usedMemory.FindSubmatch(report); used != nil && m.host.MemoryLimit() > 0 {
		if bytes, _ := strconv.ParseInt(string(used[1]), 10, 64); bytes > node.MaxMemory(m.host.MemoryLimit()) {
			return fmt.Errorf("its server used %d MiB; raise resources.limits.memory to %dMi", bytes>>20, node.LimitFor(bytes)>>20)
		}
	}
	return nil
}
