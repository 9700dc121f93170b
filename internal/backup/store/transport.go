package store

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"drover.dev/drover/internal/agent/protocol"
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

// trustedRoots brings the public authorities along, since most engines' images have none.
func trustedRoots(authority string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	if authority != "" && !roots.AppendCertsFromPEM([]byte(authority)) {
		return nil, protocol.Lasting("ca.crt in the store's Secret holds no certificate")
	}
	return roots, nil
}
