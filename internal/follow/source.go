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

// SetSource stores how the source is reached. The zero value has the agent forget it.
const SetSource protocol.Verb[Source, protocol.Nothing] = "follow/set-source"

// Sight is the part of an agent's look at the source that is the same for every engine.
type Sight struct {
	// Given is the fingerprint of the Source that was looked at.
	Given string `json:"given,omitempty"`
	// Fault is why it cannot be followed now. Lasting means that only a person can mend that.
	Fault   string `json:"fault,omitempty"`
	Lasting bool   `json:"lasting,omitempty"`
	// Stopped is why the member follows no more, so as to keep its data.
	Stopped string `json:"stopped,omitempty"`
}

// Blame sets Fault and Lasting, unless err is nil.
func (s *Sight) Blame(err error) {
	if err != nil {
		s.Fault, s.Lasting = err.Error(), errors.Is(err, protocol.ErrLasting)
	}
}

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

// Connect reaches one of the source's servers as a client. One that another has named must show the same name as that one.
func (s *Source) Connect(ctx context.Context, dial func(ctx context.Context, network, address string) (net.Conn, error), address string) (net.Conn, error) {
	conn, err := dial(ctx, "tcp", address)
	if err != nil || s.TLS == nil {
		return conn, err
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
