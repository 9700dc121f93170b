package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/logins"
)

const (
	driftInterval = 2 * time.Second
	// putBackShown spans a few passes of an idle operator.
	putBackShown = 5 * time.Second
)

var (
	// derived settings mirror the role and the user "default", which are kept in other ways.
	derived = []string{"replicaof", "requirepass"}
	// lent settings are those that libraries and people set as they go. They are put back only if config names them.
	lent = regexp.MustCompile(`^(notify-keyspace-events|loglevel|latency-monitor-threshold|(slowlog|commandlog)-.*)$`)
)

// keepInLine puts back the settings and users that someone else has changed on the server.
//
// It compares the server with its own earlier words, since it spells most values otherwise than it was given them.
func (m *Member) keepInLine(ctx context.Context) {
	for ; ctx.Err() == nil; m.unchecked.Pause(ctx, driftInterval) {
		if err := m.putBack(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot check the server's settings and users", "error", err)
		}
	}
}

func (m *Member) putBack(ctx context.Context) error {
	m.acting.Lock()
	defer m.acting.Unlock()
	m.mu.Lock()
	run := m.run
	settled := run != nil && run.admits && run.silence == nil
	m.mu.Unlock()
	if !settled {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return errors.Join(m.followMemoryLimit(ctx, run), m.putBackSettings(ctx, run), m.putBackUsers(ctx, run))
}

// expectAnew follows a change of the agent's own. It needs acting.
func (m *Member) expectAnew(expected *map[string]string) {
	*expected = nil
	m.unchecked.Ring()
}

// putBackSettings needs acting.
func (m *Member) putBackSettings(ctx context.Context, run *run) error {
	found, err := m.server.ConfigGet(ctx, "*").Result()
	if err != nil {
		return err
	}
	maps.DeleteFunc(found, func(name, _ string) bool {
		_, configured := m.stored.Get().Accepted[name]
		isAlias := strings.Contains(name, "slave")
		return isAlias || slices.Contains(derived, name) || lent.MatchString(name) && !configured
	})
	for _, name := range drifted(&run.expectedSettings, found) {
		if enforced(name) { // Only enforce may say whether the server is open, and only it retires the files of a change of persistence.
			applied := maps.Clone(run.applied)
			applied[name] = found[name]
			m.update(func() { run.applied = applied })
			m.wake.Ring()
		} else if setErr := m.server.ConfigSet(ctx, name, run.expectedSettings[name]).Err(); setErr != nil {
			err = errors.Join(err, fmt.Errorf("put back %s: %w", name, setErr))
			continue
		}
		m.notePutBack(run, name)
	}
	return err
}

// putBackUsers leaves alone those that the spec does not name. It needs acting.
func (m *Member) putBackUsers(ctx context.Context, run *run) error {
	lines, err := m.server.ACLList(ctx).Result()
	if err != nil {
		return err
	}
	found := map[string]string{}
	for _, name := range append(slices.Collect(maps.Keys(m.stored.Get().Settings.Logins)), logins.DefaultUser) {
		found[name] = ""
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "user "+name+" ") }); at >= 0 {
			found[name] = lines[at]
		}
	}
	for _, name := range drifted(&run.expectedUsers, found) {
		m.update(func() { run.users.Altered = true })
		m.notePutBack(run, "the user "+name)
	}
	return errors.Join(m.heedFence(ctx, run, lines), m.admit(ctx, run, m.stored.Get().Settings.Logins))
}

// drifted names what differs from the expected. What is not expected yet, it takes in as it is.
func drifted(expected *map[string]string, found map[string]string) (names []string) {
	if *expected == nil {
		*expected = make(map[string]string, len(found))
	}
	for name, value := range found {
		if wanted, known := (*expected)[name]; !known {
			(*expected)[name] = value
		} else if wanted != value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *Member) notePutBack(run *run, what string) {
	slog.Warn("putting back what was changed on the server", "what", what)
	m.update(func() {
		if m.clock()-run.putBackAt >= putBackShown {
			run.putBack = nil
		}
		if run.putBackAt = m.clock(); !slices.Contains(run.putBack, what) {
			run.putBack = append(run.putBack, what)
		}
	})
}
