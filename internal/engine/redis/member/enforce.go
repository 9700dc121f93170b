package member

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
)

// enforced names the user's settings that enforce applies, because their timing matters.
func enforced(name string) bool {
	_, gated := refusing[name]
	return gated || name == "appendonly" || name == "save"
}

// outlook is what one round of enforce goes by.
type outlook struct {
	settings              node.Settings
	info                  node.Info
	lookedAt              time.Duration
	self                  node.Standing
	trusted, hearsPrimary bool
	// excusesPrimary means that the servers may take its primary for failed, only because that was busy.
	excusesPrimary bool
	// holds means that writers wait.
	holds bool
}

// enforce makes the server match the gate and the stored settings. It needs acting.
func (m *Member) enforce(ctx context.Context) error {
	m.mu.Lock()
	run := m.run
	if run == nil || run.info.Version == "" {
		m.mu.Unlock()
		return nil
	}
	settings, tuned, info, self := m.stored.Get().Settings, m.tuned(m.stored.Get().Accepted), run.info, m.standing()
	if m.stored.Get().Fence != 0 {
		maps.Copy(tuned, refusing)
	}
	writable := run.gate.Writable(m.clock(), self, settings.Lone) && !run.handsOver
	now := &outlook{settings, info, run.answeredAt, self, run.gate.Trusted, m.clock()-m.heardAt < lately, m.excusesPrimary(tuned), m.holdsWriters(run, self, writable)}
	m.mu.Unlock()

	if err := m.setGate(ctx, run, tuned, writable, now.holds); err != nil {
		if self.Fenced() && self.Follows == "" && run.writable {
			m.host.Process.Kill() // A successor is about to start, and this server cannot be told to stop.
		}
		return err
	}
	// On the bus a replica may be elected before its agent knows. In a roster it must not be copied until its term has begun.
	if feeds := now.trusted && (self.HasSlots || m.topology.roster() == nil); run.feeds != feeds {
		state := map[bool]string{true: "on", false: "off"}[feeds]
		if err := m.server.ACLSetUser(ctx, node.ReplicationUser(m.host.Group), state).Err(); err != nil {
			return err
		}
		m.update(func() { run.feeds = feeds })
	}
	stranded := m.switchTLS(ctx, run) // All else must go on in the stage that the server is left in.
	wanted, err := m.topology.align(ctx, run, now)
	if err == nil {
		err = errors.Join(m.admit(ctx, run, settings.Logins), m.reloadCertificate(ctx, run))
	}
	if err != nil {
		return err
	}
	if !info.Loading {
		wanted["appendonly"], wanted["save"] = tuned["appendonly"], tuned["save"]
	}
	postponed := wanted["appendonly"] == "yes" && m.logsRetired()
	if postponed {
		delete(wanted, "appendonly")
		delete(wanted, "save")
	}
	before := persistenceOf(run.applied)
	if err := m.set(ctx, run, wanted); err != nil {
		return err
	}
	if err := m.retireFiles(before, persistenceOf(run.applied)); err != nil {
		return err
	}
	m.update(func() { run.upToDate = !info.Loading && !m.logsRetired() && !postponed && stranded == nil })
	return stranded
}

// set sends the settings that differ from what the server has, in one atomic command. It needs acting.
func (m *Member) set(ctx context.Context, run *run, wanted map[string]string) error {
	command := []any{"CONFIG", "SET"}
	for name, value := range wanted {
		if has, known := run.applied[name]; !known || has != value {
			command = append(command, name, value)
			delete(run.expectedSettings, name)
		}
	}
	if len(command) == 2 {
		return nil
	}
	defer m.unchecked.Ring()
	err := m.server.Do(ctx, command...).Err()
	applied := maps.Clone(run.applied)
	for name, value := range wanted {
		if err == nil {
			applied[name] = value
		} else if name != "appendonly" && name != "save" && applied[name] != value {
			delete(applied, name) // A command that timed out may still run.
		}
	}
	m.update(func() { run.applied = applied })
	if err != nil {
		return fmt.Errorf("configure the server: %w", err)
	}
	return nil
}

func (m *Member) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}
