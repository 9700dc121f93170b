package member

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/engine/redis/node"
)

const configureTimeout = 20 * time.Second

// configure stores settings, and applies them to a running server.
func (m *Member) configure(ctx context.Context, settings node.Settings) error {
	// A caller that gives up must not leave the work half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), configureTimeout)
	defer cancel()
	m.acting.Lock()
	defer m.acting.Unlock()

	if err := m.adopt(ctx, settings); err != nil {
		return err
	}

	m.follower.Wake()
	m.host.Process.RetryNow()
	return m.enforce(ctx)
}

// adopt makes settings the stored ones. A config that the server rejects leaves the last good one
// in force, and the rest of the settings still apply. It needs acting.
func (m *Member) adopt(ctx context.Context, settings node.Settings) error {
	next, previous := stored{Settings: settings, Accepted: settings.Fallback}, node.Settings{}
	if m.stored.Get() != nil {
		next.Accepted, next.Rules, previous = m.stored.Get().Accepted, m.stored.Get().Rules, m.stored.Get().Settings
		next.Fence = m.stored.Get().Fence
	}
	rejected := m.rejected
	if !m.judged || !maps.Equal(settings.Config, previous.Config) {
		var verdict rejectionError
		switch err := m.change(ctx, next.Accepted, settings.Config); {
		case errors.As(err, &verdict):
			rejected = string(verdict)
		case err != nil:
			return err
		default:
			next.Accepted, rejected = settings.Config, ""
		}
	}
	if previous.Stage().HasCertificates() && !settings.Stage().HasCertificates() {
		if err := m.identity.Remove(); err != nil {
			return err
		}
	}
	unchanged := m.stored.Get() != nil && previous.Equal(settings) && maps.Equal(m.stored.Get().Accepted, next.Accepted)
	if !unchanged { // A full disk must not keep the server from starting.
		if err := m.stored.Write(next); err != nil {
			return err
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.stored.Publish(next)
	m.rejected, m.judged = rejected, true
	if !settings.Bar.Equal(previous.Bar) {
		m.barredAt, m.upheldAt = m.clock(), m.clock()
	}
	if m.run != nil {
		m.run.upToDate = false
	}
	return nil
}

// rejectionError is the server's own refusal of a config.
type rejectionError string

func (r rejectionError) Error() string { return string(r) }

// change takes the server from one config of the user's to another, or leaves it as it was. It needs acting.
func (m *Member) change(ctx context.Context, from, to map[string]string) error {
	before, after := m.tuned(from), m.tuned(to)
	changed := changedNames(before, after)
	if len(changed) == 0 {
		return nil
	}
	values, err := m.tryOut(ctx, after, changed)
	if err != nil {
		return err
	}
	m.mu.Lock()
	run := m.run
	m.mu.Unlock()
	if run == nil {
		return nil
	}

	// One setting may change others, so all are read anew afterwards. What is not Drover's own must go first.
	_ = m.putBackSettings(ctx, run)
	defer m.expectAnew(&run.expectedSettings)
	awaiting := map[string]bool{}
	maps.Copy(awaiting, run.awaiting)
	var undo []func()
	for _, name := range changed {
		if enforced(name) {
			continue
		}
		old, err := m.server.ConfigGet(ctx, name).Result()
		if err == nil {
			err = m.server.ConfigSet(ctx, name, values[name]).Err()
		}
		var refusal redis.Error
		switch {
		case err == nil:
			undo = append(undo, func() { m.server.ConfigSet(ctx, name, old[name]) })
			continue
		case strings.Contains(err.Error(), "immutable config") && after[name] == run.started[name]:
			delete(awaiting, name)
			continue
		case strings.Contains(err.Error(), "immutable config"):
			awaiting[name] = true
			continue
		case errors.As(err, &refusal) && strings.Contains(err.Error(), "CONFIG SET failed"):
			err = rejectionError(err.Error())
		}
		for _, restore := range undo {
			restore()
		}
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	run.awaiting = awaiting
	return nil
}

func changedNames(before, after map[string]string) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		old, had := before[name]
		now, has := after[name]
		return had == has && old == now
	})
}
