package member

import (
	"context"
	"log/slog"
	"strconv"

	"drover.dev/drover/internal/engine/redis/node"
)

// heedFence lets a cluster that takes over from this one fence it. The fence is kept on the volume and passed to the replicas,
// so it outlasts restarts and failovers. Users is the reply to ACL LIST. It needs acting.
func (m *Member) heedFence(ctx context.Context, run *run, users []string) error {
	found, noted := node.FenceIn(users)
	next := *m.stored.Get()
	m.update(func() {
		if m.primarysFence != nil {
			next.Fence, m.primarysFence = *m.primarysFence, nil
		}
	})
	if changedOnServer := found != run.shownFence; changedOnServer {
		next.Fence = found
	}
	if next.Fence != m.stored.Get().Fence {
		slog.Warn("a cluster that takes over has set or lifted its fence", "fenced", next.Fence != 0)
		if err := m.stored.Write(next); err != nil {
			return err
		}
		m.update(func() { m.stored.Publish(next) })
		m.pollDue.Ring()
		m.host.Process.Alert()
	}
	if next.Fence == found && noted == (found != 0) && run.shownFence == found {
		return nil
	}
	run.shownFence = found
	err := m.enforce(ctx)
	if err == nil && next.Fence != 0 {
		err = m.server.ACLSetUser(ctx, node.FenceUser, "reset", "~"+strconv.Itoa(next.Fence), node.FenceNoted).Err()
	} else if err == nil {
		err = m.server.ACLDelUser(ctx, node.FenceUser).Err()
	}
	if err == nil {
		run.shownFence = next.Fence
	}
	return err
}
