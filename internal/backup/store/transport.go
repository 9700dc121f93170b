package store

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// silenceLimit ends a transfer with a server that has frozen.
const silenceLimit = time.Minute

// slowAnswer is when a request begins to count as trouble.
const slowAnswer = 10 * time.Second

// tellingTransport tells of each failure that the S3 library would retry in silence.
type tellingTransport struct {
	*http.Transport
	tell func(cause string)
}

func (t *tellingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	server := request.URL.Host
	slow := time.AfterFunc(slowAnswer, func() { t.tell(fmt.Sprintf("%s has not answered a request within %s", server, slowAnswer)) })
	response, err := t.Transport.RoundTrip(request)
	switch slow.Stop(); {
	case request.Context().Err() != nil:
	case err != nil:
		t.tell(fmt.Sprintf("%s does not answer: %v", server, withoutPorts(err)))
	case response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusTooManyRequests:
		t.tell(fmt.Sprintf("%s answers with status %d", server, response.StatusCode))
	default:
		t.tell("")
	}
	return response, err
}

// withoutPorts leaves out what differs each time.
func withoutPorts(err error) error {
	if failed, is := errors.AsType[*net.OpError](err); is {
		return failed.Err
	}
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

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
