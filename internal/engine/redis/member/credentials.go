package member

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/pki"
)

// certify stores a certificate, and has a running server use it.
func (m *Member) certify(ctx context.Context, identity pki.Identity) error {
	m.acting.Lock()
	defer m.acting.Unlock()
	if err := m.identity.Write(identity); err != nil {
		return err
	}
	m.update(func() {
		if m.identity.Publish(identity); m.run != nil {
			m.run.upToDate = false
		}
	})
	m.host.Process.RetryNow()
	return m.enforce(ctx)
}

// reloadCertificate leaves open connections as they are. It needs acting.
func (m *Member) reloadCertificate(ctx context.Context, run *run) error {
	if run.identity == m.identity.Get() {
		return nil
	}
	lines, err := m.listener().Lines(run.tls.Stage())
	if err != nil {
		return err
	}
	// Setting one file makes the server read all.
	if at := slices.IndexFunc(lines, func(line []string) bool { return line[0] == "tls-cert-file" }); at >= 0 {
		delete(run.expectedSettings, lines[at][0])
		if err := m.server.ConfigSet(ctx, lines[at][0], lines[at][1]).Err(); err != nil {
			return fmt.Errorf("load the certificate: %w", err)
		}
	}
	m.update(func() { run.identity = m.identity.Get() })
	return nil
}

// admit gives the server the clients' users, and notes the rules that it takes. It needs acting.
func (m *Member) admit(ctx context.Context, run *run, wanted node.Logins) error {
	if run.users.Has(wanted) {
		return nil
	}
	defer m.expectAnew(&run.expectedUsers)
	users, err := run.users.Apply(ctx, m.server, wanted, func(name string) (own, proven []string) {
		if name == logins.DefaultUser {
			return access.DefaultRules(wanted), access.DefaultRules(wanted)
		}
		return wanted[name].Rules, m.stored.Get().Rules[name]
	})
	if err != nil {
		return err
	}
	next := *m.stored.Get()
	next.Rules = map[string][]string{}
	for name, login := range wanted {
		if users.Rejected[name] != "" {
			login.Rules = m.stored.Get().Rules[name]
		}
		if len(login.Rules) > 0 {
			next.Rules[name] = login.Rules
		}
	}
	if !maps.EqualFunc(next.Rules, m.stored.Get().Rules, slices.Equal) {
		err = m.stored.Write(next)
	}
	m.update(func() {
		m.stored.Publish(next)
		run.users, run.admits = users, true
	})
	return err
}

// dialServer reaches one of the cluster's servers at the port for clients.
func (m *Member) dialServer(ip string) *redis.Client {
	var trust string
	if identity := m.identity.Get(); identity != nil && m.tlsStage().UsesTLS() {
		trust = identity.Trust
	}
	return dial.Address(m.host, ip, node.Port, node.AdminUser, m.host.Key.Password(node.AdminUser), trust)
}
