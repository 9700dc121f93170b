package sentinel

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
)

const (
	steadyInterval = 500 * time.Millisecond
	eagerInterval  = 100 * time.Millisecond
	// discoveryTime is what a Sentinel needs to find a new replica or peer by itself.
	discoveryTime = 3 * time.Second
	// turn keeps Sentinels from restarting together.
	turn = time.Second
)

func (m *Member) watch(ctx context.Context) {
	for ctx.Err() == nil {
		interval := eagerInterval
		if m.tend(ctx) {
			interval = steadyInterval
		}
		m.wake.Pause(ctx, interval)
	}
}

// tend looks at the Sentinel, passes on whom it names, and brings it in line with the roster. It reports whether all is well.
func (m *Member) tend(ctx context.Context) (well bool) {
	m.tending.Lock()
	defer m.tending.Unlock()
	m.mu.Lock()
	run, settings := m.run, m.settings.Get()
	m.mu.Unlock()
	if run == nil {
		return false
	}
	roster := m.keeper.Roster()
	watch := roster.Watch(settings.Sentinels)
	own := func(address node.Announce) bool {
		return address == watch.Primary || slices.Contains(watch.Replicas, address)
	}
	m.dropped = slices.DeleteFunc(m.dropped, own)
	seen, err := m.look(ctx, settings.Name)
	if err == nil {
		seen, err = m.align(ctx, run, settings, &roster, seen)
	}
	if ctx.Err() != nil {
		return false // The caller's haste says nothing about the Sentinel.
	}
	if err == nil {
		m.host.Process.Answered()
		m.host.Process.Recovered()
		err = m.keeper.Change(func(roster *node.Roster) {
			roster.Self.Names = node.Term{ID: roster.At(seen.Primary), Epoch: seen.epoch}
		})
	} else {
		m.host.Process.Unanswered()
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if run.silence = err; err != nil {
		return false
	}
	sameLaunch := run.launch == m.nextLaunch()
	if !seen.Equal(watch) {
		seen.trouble = cmp.Or(seen.trouble, "it does not yet list just the present members")
	}
	run.seen, run.upToDate = seen, sameLaunch && settings == m.settings.Get()
	run.informed = run.informed || slices.ContainsFunc(roster.Peers, func(peer node.Card) bool { return !peer.Silent })
	// It never forgets a replica or a peer by itself. A restart would also make it forget an election that the roster has yet to hear of.
	if seen.Equal(watch) && sameLaunch || seen.failingOver || seen.Primary != watch.Primary {
		run.agreedAt = time.Now()
	} else if wait := time.Duration(roster.Self.Sentinel-1) * turn; time.Since(run.agreedAt) > wait+discoveryTime || !sameLaunch && time.Since(run.agreedAt) > wait {
		slog.Info("restarting the Sentinel with the present members and settings")
		m.dropped = append(m.dropped, slices.DeleteFunc(slices.Clone(seen.Replicas), own)...)
		m.host.Process.Restart()
	}
	return seen.answering && seen.trouble == ""
}

// align gives the Sentinel its users, and word of a primary that took over without it. It needs tending.
func (m *Member) align(ctx context.Context, run *run, settings *node.Settings, roster *node.Roster, seen sight) (_ sight, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if !run.users.Has(settings.Logins) {
		// By default it learns only every 10 s of a new replica, or of one that has become fit to lead.
		// And it would wait 15 s on a connection that a Service has sent to a pod that is gone.
		m.server.Do(ctx, "SENTINEL", "DEBUG", "INFO-PERIOD", "1000", "MIN-LINK-RECONNECT-PERIOD", "1000")
		server := node.ParseInfo(seen.info)
		run.users, err = run.users.Apply(ctx, m.server, settings.Logins, func(name string) (own, proven []string) {
			if slices.Contains(settings.Logins[name].Rules, "off") {
				return []string{"off"}, nil
			}
			return slices.Concat(clientRules, laterRules(&server)), clientRules
		})
		if err != nil {
			return seen, err
		}
	}

	primary, term := roster.Watch(settings.Sentinels).Primary, roster.Self.Primary
	if seen.epoch >= term.Epoch || primary.Host == "" {
		return seen, nil
	}
	peers := slices.DeleteFunc(roster.Sentinels(settings.Sentinels), func(peer node.Card) bool { return peer.Announce.Host == "" })
	if len(peers) == 0 {
		m.host.Process.Restart()
		return seen, nil
	}
	// This is how Sentinels tell each other, and the only way that makes one announce the switch to its clients. It must bear a peer's name.
	from := peers[0]
	hello := fmt.Sprintf("%s,%d,%s,%d,%s,%s,%d,%d", from.Announce.Host, from.Announce.Port, from.ID, term.Epoch, settings.Name, primary.Host, primary.Port, term.Epoch)
	if err := m.server.Publish(ctx, "__sentinel__:hello", hello).Err(); err != nil {
		return seen, fmt.Errorf("tell the Sentinel of the new primary: %w", err)
	}
	return m.look(ctx, settings.Name)
}
