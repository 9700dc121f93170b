package member

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/vfs"
)

// flushPatience is a little more than a server puts off writing its log while the disk is busy.
const flushPatience = 2500 * time.Millisecond

var errNoBase = errors.New("the server is writing a new snapshot to begin with")

// LookAtLog gives a primary's append-only files. A replica only keeps its own fit to go on from.
func (m *Member) LookAtLog(ctx context.Context, wish agent.LogWish) (view agent.LogView, err error) {
	m.mu.Lock()
	run, self := m.run, m.view.Self()
	if run == nil || run.info.Version == "" || run.info.Loading {
		m.mu.Unlock()
		return view, agent.ErrNotLeading
	}
	info, open, unsound := run.info, run.writable, run.unsound
	m.mu.Unlock()

	if !info.Replica && open {
		view.Until = m.awaitFlush(ctx, &info)
	}
	// The manifest is read second, so that it names every file that had been written to by then.
	if view.Base, view.Logs, err = files.Journal(m.host.DataDir); err != nil { // A rewrite may just have swapped the files.
		view.Base, view.Logs, err = files.Journal(m.host.DataDir)
	}
	fit := view.Base.From > wish.Since
	if err == nil && (!fit || wish.NewBase) && !info.Rewriting && m.clock() > m.rebaseAt {
		m.rebaseAt = m.clock() + rewritePause
		slog.Info("having the server write a base for continuous backup", "error", m.server.BgRewriteAOF(ctx).Err())
	}
	switch {
	case info.Replica:
		return view, agent.ErrNotLeading
	case err != nil:
		return view, err
	case info.LogError || unsound != "" || !info.AppendOnly:
		return view, errors.New("the server's log is not whole")
	case self.Open() || self.Slots.String() != wish.Piece.Slots:
		return view, errors.New("slots have moved")
	case !fit:
		return view, errNoBase
	}
	view.Run, view.MemoryLimit = run.id+info.History, min(node.LimitFor(info.Dataset), cmp.Or(m.memoryLimit.Load(), math.MaxInt64))
	return view, nil
}

// awaitFlush returns a second before which all writes have left the server's buffer, or 0. The server writes its whole buffer at once.
func (m *Member) awaitFlush(ctx context.Context, latest *node.Info) int64 {
	ctx, cancel := context.WithTimeout(ctx, flushPatience)
	defer cancel()
	var first *node.Info
	for {
		text, err := m.server.Info(ctx, "server", "persistence", "replication").Result()
		if err != nil {
			return 0 // A server that is busy ends no stream.
		}
		now := node.ParseInfo(text)
		first = cmp.Or(first, &now)
		latest.Replica, latest.History, latest.LogError, latest.Rewriting = now.Replica, now.History, now.LogError, now.Rewriting
		if now.Unlogged == 0 || now.Logged != first.Logged {
			return first.Now / 1000
		}
		agent.Pause(ctx, 5*time.Millisecond)
	}
}

// Rewind cuts the log by the server's own timestamps.
func (*Member) Rewind(folder, base string, log vfs.File, second int64) ([]string, error) {
	return files.Rewind(folder, base, log, second)
}
