package member

import (
	"context"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
)

const splitBrainInterval = 10 * time.Second

// splitBrainPause grows with the pending heals. The question opens and locks each of those files, and asked often it starves the heal.
// Files that are split never heal, so they are found at the latest when the others have.
func splitBrainPause(pending int) time.Duration { return time.Duration(pending) * time.Second / 2 }

func (m *Member) watchSplitBrain(ctx context.Context) {
	for askedAt := time.Now(); agent.Pause(ctx, splitBrainInterval); {
		split := 0
		if pending := m.pendingHeals(); pending > 0 {
			if time.Since(askedAt) < splitBrainPause(pending) {
				continue
			}
			var err error
			split, err = m.askSplitBrain(ctx)
			if askedAt = time.Now(); err != nil {
				continue
			}
		}
		m.mu.Lock()
		m.splitBrain = split
		m.mu.Unlock()
	}
}

// pendingHeals is 0 while the brick does not serve.
func (m *Member) pendingHeals() int {
	volume, _ := m.store.readVolume()
	if m.Ready() != nil || volume == nil {
		return 0
	}
	heals, _ := m.heals(volume)
	return heals.Pending
}

func (m *Member) askSplitBrain(ctx context.Context) (files int, err error) {
	summary, err := m.gluster(ctx, time.Minute, "volume", "heal", m.store.volume, "info", "summary")
	for _, heal := range summary.Heals {
		if strings.HasPrefix(heal.Brick, m.host.Name+":") {
			files, _ = strconv.Atoi(heal.SplitBrain)
		}
	}
	return files, err
}
