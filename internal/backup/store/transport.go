package store

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// silenceLimit ends a transfer with a server that has frozen.
const silenceLimit = time.Minute

// watchedConn fails once nothing has moved in either direction for silenceLimit.
type watchedConn struct{ net.Conn }

func dialWatched(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

func (c watchedConn) Read(into []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit))
	return c.Conn.Read(into)
}

func (c watchedConn) Write(from []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit))
	return c.Conn.Write(from)
}

func trustedRoots(authority string) (*x509.CertPool, error) {
	roots, usable := pki.PublicRootsAnd(authority)
	if !usable {
		return nil, protocol.Lasting("ca.crt in the store's Secret holds no certificate")
	}
	return roots, nil
}
