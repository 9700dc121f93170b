package member

import (
	"context"
	"log/slog"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
)

// recheckInterval is how often logins that are in force are compared with the server's. Roles can come and go through its API.
const recheckInterval = 30 * time.Second

// accountsOf covers the settings that the first release stored, which have only the admin's password.
func accountsOf(dialect *node.Dialect, settings *node.Settings) []node.Account {
	if len(settings.Logins.Accounts) == 0 {
		return []node.Account{{Name: node.AdminUser, Hash: settings.Password.Hash, Roles: []string{dialect.Superuser}}}
	}
	return settings.Logins.Accounts
}

func (m *Member) keepLogins(ctx context.Context) {
	for checkedAt := time.Now(); agent.Pause(ctx, eagerInterval); {
		m.mu.Lock()
		run, settings := m.run, m.stored.Settings
		serves := run != nil && run.launch.Secure && run.served && !run.awaitsSecurity
		// Only the master looks again, so that a node which has missed a change does not undo it.
		due := serves && (settings.Password.ID != m.stored.PasswordID || run.leads && time.Since(checkedAt) > recheckInterval)
		m.mu.Unlock()
		if !due {
			continue
		}
		checkedAt = time.Now()
		if err := m.applyLogins(ctx, run, settings); err != nil {
			slog.Warn("cannot apply the users and passwords yet", "error", err)
			agent.Pause(ctx, steadyInterval)
		}
	}
}

// applyLogins returns nil once clients can use all logins that the server takes.
func (m *Member) applyLogins(ctx context.Context, run *run, settings *node.Settings) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var refused string
	if m.dialect == node.Elasticsearch {
		refused, err = m.applyToRealm(ctx, run.api, settings)
	} else {
		refused, err = run.api.applyToSecurityIndex(ctx, settings)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		return err
	}
	if run.loginsRefused = refused; m.stored.PasswordID == settings.Password.ID {
		return nil
	}
	return m.store(func(next *stored) { next.PasswordID = settings.Password.ID })
}
