package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/vfs"
)

// catchUpLimit bounds the wait for the server to catch up, and to write that down.
const catchUpLimit = time.Minute

// Configured reports whether the server has been allowed to start.
func (m *Member) Configured() bool { return m.stored.Get() != nil }

// RestoreDir is where the server keeps snapshots and logs.
func (m *Member) RestoreDir() string { return m.disk.dataPath("") }

// Import takes the snapshots and logs of one server.
func (*Member) Import(_, paths []string) (map[string]string, error) {
	names, taken := map[string]string{}, map[string]string{}
	for _, at := range paths {
		name := path.Base(at)
		if _, isData := parseDataFile(name); !isData {
			continue
		}
		if taken[name] != "" {
			return nil, protocol.Lasting("%s and %s have the same name; name the folders of one server only", taken[name], at)
		}
		names[at], taken[name] = name, at
	}
	if len(names) == 0 {
		return nil, protocol.Lasting("restore.paths holds no snapshot and no log of ZooKeeper's; name the server's dataDir")
	}
	return names, nil
}

// CheckImport reads the files as it would before a start.
func (*Member) CheckImport(_ context.Context, folder string) error {
	found, err := (&disk{root: filepath.Dir(folder)}).survey()
	switch {
	case err != nil:
		return err
	case found.flaw != "":
		return errors.New(found.flaw)
	case len(found.logs) == 0: // A server that has logged nothing has nothing to move, so these are elsewhere.
		return errors.New("it has no transaction log; name the server's dataLogDir too")
	}
	return nil
}

// Save copies a snapshot, which is fuzzy, and the logs that complete it.
func (m *Member) Save(ctx context.Context, _ backup.Order, write agent.WriteFile) error {
	epoch, newest := m.disk.epoch(currentEpoch), m.disk.newestSnapshot()
	// The snapshot is chosen first, so that the logs reach past its end.
	snapshot, err := m.disk.latestSound()
	if err == nil {
		err = m.awaitLogged(ctx, snapshot.zxid)
	}
	if err == nil && m.disk.newestSnapshot() != newest { // It may have come from the leader, and left a gap in the logs.
		err = errors.New("the server has just begun another snapshot")
	}
	if err == nil {
		err = m.disk.copyFrom(snapshot, write)
	}
	if err == nil && m.disk.epoch(currentEpoch) != epoch {
		return errors.New("there has been an election, which may have rewritten the log")
	}
	return err
}

// awaitLogged returns once all that the ensemble has acknowledged is in the snapshot of that zxid, or in this server's logs.
func (m *Member) awaitLogged(ctx context.Context, snapshot int64) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	err := m.withSession(ctx, func(session *zk.Conn) error {
		_, err := session.Sync("/")
		return err
	})
	if err != nil {
		return fmt.Errorf("the server cannot sync with its leader: %w", err)
	}
	server, err := m.command(ctx, "srvr", ": ")
	applied, parseErr := strconv.ParseInt(server["Zxid"], 0, 64)
	if err != nil || parseErr != nil {
		return errors.Join(err, errors.New("the server does not serve"))
	}
	// A follower may apply what the others have logged before it has. An epoch's zxid 0 is no transaction.
	for ; applied&math.MaxUint32 != 0 && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if logged, err := m.disk.lastLogged(); err != nil || max(logged, snapshot) >= applied {
			return err
		}
	}
	return ctx.Err()
}

// latestSound returns the latest snapshot that is whole.
func (d *disk) latestSound() (dataFile, error) {
	var found survey
	files, err := d.dataFiles()
	if err == nil {
		err = d.chooseFiles(files, &found)
	}
	if err == nil && found.flaw != "" {
		err = errors.New("the server has no whole snapshot yet")
	}
	return found.snapshot, err
}

// copyFrom writes a snapshot, and the logs from the one in which it began.
func (d *disk) copyFrom(snapshot dataFile, write agent.WriteFile) error {
	files, err := d.dataFiles()
	if err != nil {
		return err
	}
	wanted := append([]dataFile{snapshot}, logsFrom(files, snapshot.zxid)...)
	// All are opened first, so that a purge cannot take one away.
	opened := make([]vfs.File, len(wanted))
	for i, file := range wanted {
		if opened[i], err = vfs.Open(d.dataPath(file.name)); err != nil {
			return err
		}
		defer func() { _ = opened[i].Close() }()
	}
	for i, file := range wanted {
		size, err := usedSize(opened[i], file.isLog)
		if err == nil && size > 0 {
			err = write(file.name, io.NewSectionReader(opened[i], 0, size), store.Size{Bytes: size, Exact: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// usedSize leaves out a log's padding, and a transaction that is just being written.
func usedSize(file vfs.File, isLog bool) (int64, error) {
	if !isLog {
		return file.Seek(0, io.SeekEnd)
	}
	end, err := scanLog(file)
	return end.offset, err
}
