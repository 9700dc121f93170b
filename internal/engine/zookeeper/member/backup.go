package member

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
)

// catchUpLimit bounds the wait for the server to catch up, and to write that down.
const catchUpLimit = time.Minute

// Configured reports whether the server has been allowed to start.
func (m *Member) Configured() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored != nil
}

// RestoreDir is where the server keeps snapshots and logs.
func (m *Member) RestoreDir() string { return m.disk.dataPath("") }

// Save copies a snapshot, which is fuzzy, and the logs that complete it.
func (m *Member) Save(ctx context.Context, _ backup.Order, write agent.WriteFile) error {
	epoch, newest := m.disk.epoch("currentEpoch"), m.disk.newestSnapshot()
	// The snapshot is chosen first, so that the logs reach past its end.
	snapshots, err := m.disk.soundSnapshots()
	if err == nil {
		err = m.awaitLogged(ctx, snapshots[0].zxid)
	}
	if err == nil && m.disk.newestSnapshot() != newest { // It may have come from the leader, and left a gap in the logs.
		err = errors.New("the server has just begun another snapshot")
	}
	if err == nil {
		err = m.disk.copyFrom(snapshots, write)
	}
	if err == nil && m.disk.epoch("currentEpoch") != epoch {
		return errors.New("there has been an election, which may have rewritten the log")
	}
	return err
}

// awaitLogged returns once all that the ensemble has acknowledged is in the snapshot of that zxid, or in this server's logs.
func (m *Member) awaitLogged(ctx context.Context, snapshot int64) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	session, err := connect()
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, session.Close)()
	if _, err := session.Sync("/"); err != nil {
		return fmt.Errorf("the server cannot sync with its leader: %w", err)
	}
	server, err := command(ctx, "srvr", ": ")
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

// soundSnapshots returns the latest that is whole. A compressed one does not show that, so it comes with the one before it.
func (d *disk) soundSnapshots() (sound []dataFile, err error) {
	files, err := d.dataFiles()
	for _, file := range files {
		switch compressed := strings.Count(file.name, ".") > 1; {
		case file.isLog:
		case compressed && len(sound) == 0:
			sound = append(sound, file)
		case compressed || d.sealed(file.name):
			return append(sound, file), nil
		}
	}
	if len(sound) == 0 {
		return nil, errors.Join(err, errors.New("the server has no whole snapshot yet"))
	}
	return sound, nil
}

// sealed makes the server's own test of a snapshot: it ends with the string "/".
func (d *disk) sealed(name string) bool {
	file, err := os.Open(d.dataPath(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	seal := []byte{0, 0, 0, 1, '/'}
	if _, err := file.Seek(-int64(len(seal)), io.SeekEnd); err != nil {
		return false
	}
	end, err := io.ReadAll(file)
	return err == nil && bytes.Equal(end, seal)
}

// copyFrom writes the snapshots, and the logs from the one in which the oldest began.
func (d *disk) copyFrom(snapshots []dataFile, write agent.WriteFile) error {
	files, err := d.dataFiles()
	if err != nil {
		return err
	}
	wanted, since := snapshots, snapshots[len(snapshots)-1].zxid
	for _, file := range files {
		if !file.isLog {
			continue
		}
		if wanted = append(wanted, file); file.zxid <= since {
			break
		}
	}
	// All are opened first, so that a purge cannot take one away.
	opened := make([]*os.File, len(wanted))
	for i, file := range wanted {
		if opened[i], err = os.Open(d.dataPath(file.name)); err != nil {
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
func usedSize(file *os.File, isLog bool) (int64, error) {
	if !isLog {
		return file.Seek(0, io.SeekEnd)
	}
	end, err := scanLog(bufio.NewReaderSize(file, 256<<10))
	return end.offset, err
}
