package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/vfs"
)

const (
	httpLayer, transportLayer = "http", "transport"
	authorityFile             = "drover/ca.crt"
	// reloadTime is how long a server gets to show new certificates, before it is restarted for them.
	reloadTime = 20 * time.Second
)

var layers = []string{httpLayer, transportLayer}

func certificateFile(layer string) string { return "drover/" + layer + ".crt" }
func keyFile(layer string) string         { return "drover/" + layer + ".key" }

func pairFor(layer string, certificates node.Certificates) pki.Pair {
	if layer == httpLayer {
		return cmp.Or(certificates.Given.Pair, certificates.Node)
	}
	return certificates.Node
}

func certificateFiles(certificates node.Certificates) map[string][]byte {
	files := map[string][]byte{authorityFile: []byte(certificates.Authority)}
	for _, layer := range layers {
		pair := pairFor(layer, certificates)
		files[certificateFile(layer)], files[keyFile(layer)] = []byte(pair.Certificate), []byte(pair.Key)
	}
	return files
}

func (m *Member) writeConfig(files map[string][]byte) (err error) {
	for name, text := range files {
		err = errors.Join(err, vfs.ReplaceFile(filepath.Join(m.configDir(), name), text, false))
	}
	return err
}

// showsOldCertificates needs mu.
func (m *Member) showsOldCertificates(run *run) bool {
	return run.launch.Secure && run.certificates.Node != m.stored.Certificates.Node
}

// agentCertificates are the latest that the running server trusts.
func (m *Member) agentCertificates(started node.Certificates) node.Certificates {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stored.Certificates.Agent.SignedBy(started.Authority) {
		return m.stored.Certificates
	}
	return started
}

// keepCertificates has the running server take new certificates. Where it cannot, the operator restarts it.
func (m *Member) keepCertificates(ctx context.Context) {
	for agent.Pause(ctx, steadyInterval) {
		m.mu.Lock()
		run, wanted := m.run, m.stored.Certificates
		due := run != nil && run.answered && !run.keepsCertificates && m.showsOldCertificates(run)
		m.mu.Unlock()
		if !due {
			continue
		}
		err := m.reloadCertificates(ctx, run, wanted)
		slog.Info("loading new certificates", "error", err)
		m.mu.Lock()
		if run.keepsCertificates = err != nil; err == nil {
			run.certificates = wanted
		}
		m.mu.Unlock()
	}
}

// reloadCertificates only waits for Elasticsearch, which watches the files.
func (m *Member) reloadCertificates(ctx context.Context, run *run, wanted node.Certificates) error {
	ctx, cancel := context.WithTimeout(ctx, reloadTime)
	defer cancel()
	if m.dialect == node.OpenSearch && run.certificates.Authority != wanted.Authority {
		return errors.New("the server reads its authorities only as it starts")
	}
	if err := m.writeConfig(certificateFiles(wanted)); err != nil {
		return err
	}
	for _, layer := range layers {
		if m.dialect == node.OpenSearch {
			if err := run.api.do(ctx, http.MethodPut, "/_plugins/_security/api/ssl/"+layer+"/reloadcerts"); err != nil {
				return err
			}
		}
		for !m.shows(ctx, layer, wanted) {
			if !agent.Pause(ctx, eagerInterval) {
				return fmt.Errorf("the server still shows its old certificate for %s", layer)
			}
		}
	}
	run.api.client.CloseIdleConnections()
	return nil
}

func (m *Member) shows(ctx context.Context, layer string, wanted node.Certificates) bool {
	own, ownErr := wanted.Node.TLS()
	expected, expectedErr := pairFor(layer, wanted).TLS()
	conn, err := m.host.Dial(ctx, "tcp", fmt.Sprint("127.0.0.1:", map[string]int{httpLayer: node.Port, transportLayer: node.TransportPort}[layer]))
	if err != nil {
		return false
	}
	config := loopbackTLS()
	if layer == transportLayer {
		config.Certificates = []tls.Certificate{own}
	}
	secure := tls.Client(conn, config)
	defer func() { _ = secure.Close() }()
	return errors.Join(ownErr, expectedErr, secure.HandshakeContext(ctx)) == nil &&
		slices.Equal(secure.ConnectionState().PeerCertificates[0].Raw, expected.Certificate[0])
}
