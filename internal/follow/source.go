// Package follow holds what an agent needs to reach the source that its cluster follows. The operator never calls that address.
package follow

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// Source is spec.follow, with what its Secrets hold. No report repeats it.
type Source struct {
	Address    string `json:"address"`
	User       string `json:"user,omitempty"`
	Password   string `json:"password,omitempty"`
	MasterName string `json:"masterName,omitempty"`
	TLS        *TLS   `json:"tls,omitempty"`
}

// TLS is how the source's servers are told from others.
type TLS struct {
	// Authority is in PEM, and empty for the public ones.
	Authority  string   `json:"authority,omitempty"`
	ServerName string   `json:"serverName,omitempty"`
	Client     pki.Pair `json:"client,omitzero"`
}

// Fingerprint tells one Source from another. Derive is keyed, so that it gives no password away.
func (s *Source) Fingerprint(derive func(string) string) string {
	text, _ := json.Marshal(s) // Plain data always encodes.
	return derive(string(text))[:16]
}

// Host is that of Address.
func (s *Source) Host() string {
	host, _, _ := net.SplitHostPort(s.Address)
	return host
}

// Secure returns conn as it is to be spoken on. A server that another has named must show the same name as that one.
func (s *Source) Secure(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if s.TLS == nil {
		return conn, nil
	}
	config, err := s.tlsConfig()
	secured := tls.Client(conn, config)
	if err == nil {
		err = secured.HandshakeContext(ctx)
	}
	if err == nil {
		return secured, nil
	}
	_ = conn.Close()
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, protocol.Lasting("its certificate is not trusted (%w); see follow.tls", err)
	}
	return nil, err
}

func (s *Source) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(s.TLS.ServerName, s.Host()), MinVersion: tls.VersionTLS12}
	config.RootCAs, _ = pki.PublicRootsAnd(s.TLS.Authority) // The operator has checked it.
	if s.TLS.Client.Key == "" {
		return config, nil
	}
	client, err := s.TLS.Client.TLS()
	if err != nil {
		return config, protocol.Lasting("tls.crt and tls.key in follow.tls.secretName are of no use: %w", err)
	}
	config.Certificates = []tls.Certificate{client}
	return config, nil
}
