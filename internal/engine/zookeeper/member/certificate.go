package member

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/vfs"
)

const (
	// clientsDir holds the key for clients alone, since the server watches the whole folder.
	clientsDir = "clients"
	// reloadTime is how long a server gets to take up a new certificate by itself, which it can from 3.8.1 on.
	reloadTime = 5 * time.Second
)

// shown is the certificate that the server was last seen to give clients.
type shown struct {
	certificate *x509.Certificate
	// current means that it is the agent's, and staleSince is when it was first seen not to be.
	current    bool
	staleSince time.Time
}

func (m *Member) certify(_ context.Context, identity pki.Identity) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.identity.Set(identity); err != nil {
		return err
	}
	if m.run == nil {
		m.host.Process.RetryNow()
		return nil
	}
	m.run.shown.current = false
	return m.writeCertificate(m.run)
}

// writeCertificate needs mu.
func (m *Member) writeCertificate(run *run) error {
	switch {
	case !run.tls.TakesTLS():
		return nil
	case m.identity.Get() == nil:
		return errors.New("it has no certificate yet")
	}
	return vfs.ReplaceFile(filepath.Join(m.host.RunDir, clientsDir, keyFile), []byte(m.identity.Get().Key+m.identity.Get().Certificate), false)
}

// lookAtCertificate shakes hands with the server until that shows the agent's certificate.
func (m *Member) lookAtCertificate(ctx context.Context) {
	m.mu.Lock()
	run, identity := m.run, m.identity.Get()
	settled := run == nil || identity == nil || !run.tls.TakesTLS() || run.shown.current
	m.mu.Unlock()
	if settled {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reloadTime)
	defer cancel()
	plain, err := m.host.Dial(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(peer.SecurePort)))
	if err != nil {
		return
	}
	conn := tls.Client(plain, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}) // It only looks, and sends nothing.
	defer func() { _ = conn.Close() }()
	if conn.HandshakeContext(ctx) != nil {
		return
	}
	certificate := conn.ConnectionState().PeerCertificates[0]
	own, ownErr := identity.TLS()

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.identity.Get() != identity:
	case ownErr == nil && bytes.Equal(own.Certificate[0], certificate.Raw):
		run.shown = shown{certificate: certificate, current: true}
	case run.shown.staleSince.IsZero():
		run.shown = shown{certificate: certificate, staleSince: time.Now()}
	}
}

// describeCertificate needs mu.
func (m *Member) describeCertificate(facts *peer.Facts) {
	if stored := m.stored.Get(); m.identity.Get() == nil || stored != nil && !stored.Settings.Stage().HasCertificates() {
		return
	}
	if facts.Certificate = m.identity.Get().Issued; m.run == nil || !m.run.tls.TakesTLS() {
		return
	}
	seen := &m.run.shown
	facts.Reloading, facts.Expired = !seen.current, seen.certificate != nil && time.Now().After(seen.certificate.NotAfter)
	facts.NeedsRestart = facts.NeedsRestart || !seen.staleSince.IsZero() && time.Since(seen.staleSince) > reloadTime
}
