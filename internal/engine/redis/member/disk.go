package member

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/vfs"
)

const (
	sealInterval = time.Second
	// scrubInterval is how often all files are read again, so that damage is mended while the data is still in memory.
	scrubInterval = time.Hour
	// rewritePause keeps a rewrite that fails, as on a full disk, from running without end.
	rewritePause = 10 * time.Second
)

// disk is what the agent knows of the server's files. Its lock is taken after acting and before mu.
type disk struct {
	sync.Mutex
	note agent.Note[files.Seal]
	seal files.Seal
	// suspect names the logs that were in use when a write failed.
	suspect []string
	// rotten is what the last scrub found, until the files have been written anew.
	rotten     error
	scrubbedAt time.Time
}

// setSeal needs the lock. A seal that the disk has no room for only vouches for less.
func (d *disk) setSeal(next files.Seal) {
	if !next.Equal(d.seal) {
		d.seal = next
		_ = d.note.Jot(next)
	}
}

// breakSeal comes before files are changed on purpose. It needs the lock.
func (d *disk) breakSeal() error {
	d.seal, d.suspect, d.rotten = files.Seal{}, nil, nil
	return d.note.Remove()
}

// keepFiles seals what the server writes, and has it write its files anew if it could not start from them.
func (m *Member) keepFiles(ctx context.Context) {
	for askedAt := -rewritePause; agent.Pause(ctx, sealInterval); {
		m.mu.Lock()
		run := m.run
		var info node.Info
		if run != nil {
			info = run.info
		}
		m.mu.Unlock()
		if info.Version == "" || info.Loading {
			continue
		}
		m.topology.tend(ctx)
		flaw, retiring := m.followFiles(run, &info)
		m.update(func() { run.unsound = flaw })
		busy := info.Rewriting || info.Saving || info.LogError
		if flaw == "" && !retiring || busy || m.clock()-askedAt < rewritePause {
			continue
		}
		command := "BGSAVE"
		if askedAt = m.clock(); info.AppendOnly && !retiring {
			command = "BGREWRITEAOF"
		}
		slog.Warn("having the server write its files anew", "flaw", flaw, "error", m.server.Do(ctx, command).Err())
	}
}

// followFiles returns why the server could not start from its files, and whether logs that it no longer writes still await a snapshot.
func (m *Member) followFiles(run *run, info *node.Info) (flaw string, retiring bool) {
	d := &m.disk
	d.Lock()
	defer d.Unlock()
	var ended bool
	if m.update(func() { ended = m.run != run }); ended {
		return "", false
	}
	if !run.lookedForStray {
		run.lookedForStray = true
		m.setStraySnapshotAside(info)
	}
	if d.seal.RetiredAt > 0 {
		return "", time.Now().Unix() > d.seal.RetiredAt && !m.dropRetiredLogs(false)
	}
	if info.AppendOnly && info.Rewriting && len(d.seal.Logs) == 0 {
		return "", false // The first manifest is yet to come.
	}
	scrub := d.rotten != nil && !info.Rewriting && !info.Saving || time.Since(d.scrubbedAt) > scrubInterval
	next, err := d.seal.Check(m.host.DataDir, scrub)
	if err != nil { // A rewrite may just have swapped the files.
		next, err = d.seal.Check(m.host.DataDir, scrub)
	}
	if scrub {
		d.rotten, d.scrubbedAt = err, time.Now()
	}
	if d.setSeal(next); info.LogError {
		d.suspect = slices.Collect(maps.Keys(next.Logs))
	}
	stillUsed := func(name string) bool { _, used := next.Logs[name]; return used }
	switch err = cmp.Or(err, d.rotten); {
	case err != nil:
		return err.Error(), false
	case next.Holed() || slices.ContainsFunc(d.suspect, stillUsed):
		return "a write to its append-only file has failed", false
	}
	return "", false
}

// setStraySnapshotAside speaks up about a dump.rdb that a person may expect to have been loaded.
func (m *Member) setStraySnapshotAside(info *node.Info) {
	path := m.host.DataPath(files.Snapshot)
	if info.Keys > 0 || !info.AppendOnly || info.Replica || !m.has(files.Manifest) || !vfs.Exists(path) || !files.CheckerOf(m.host, m.binary).HoldsKeys(path) {
		return
	}
	_, err := m.host.SetAside("dump.rdb holds keys and was not loaded, since the empty append-only files come first", path)
	slog.Warn("dump.rdb was not loaded", "error", err)
}

// sealLastWrites follows the end of a run.
func (m *Member) sealLastWrites(savedAsItStopped bool) {
	d := &m.disk
	d.Lock()
	defer d.Unlock()
	if d.seal.RetiredAt > 0 {
		m.dropRetiredLogs(savedAsItStopped)
	} else if next, err := d.seal.Check(m.host.DataDir, false); err == nil {
		d.setSeal(next)
	}
}
