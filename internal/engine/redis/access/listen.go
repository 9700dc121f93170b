package access

import (
	"errors"
	"strconv"

	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

// Listener is how a server or a Sentinel takes connections.
type Listener struct {
	// Port is for clients. InnerPort takes TLS whenever Port is not the server's own port for that.
	Port, InnerPort int
	// Identity is nil until there is a certificate for clients.
	Identity *pki.Identity
	// BusSecret is set where members use TLS among themselves in every stage. Their key pair derives from it.
	BusSecret string
	// Dir takes the files of TLS.
	Dir string
}

// Lines writes the files that a stage needs, and returns its settings. While both kinds of client are taken, Port is left to a Splitter.
func (l Listener) Lines(stage tlsstage.Stage) ([][]string, error) {
	if !stage.TakesTLS() && l.BusSecret == "" {
		return [][]string{{"port", strconv.Itoa(l.Port)}}, nil
	}
	shown, err := l.shown(stage)
	if err != nil {
		return nil, err
	}
	port, tlsPort, authClients, replication := 0, l.InnerPort, "no", "no"
	switch {
	case !stage.TakesTLS():
		port, authClients = l.Port, "yes"
	case !stage.TakesPlaintext():
		tlsPort = l.Port
	}
	// With TLS on the bus, Redis 7.0 would replicate from the TLS port whatever it is told, so all versions do.
	if stage.UsesTLS() || l.BusSecret != "" {
		replication = "yes"
	}
	files, err := writeIdentity(shown, l.Dir)
	return append(files,
		[]string{"port", strconv.Itoa(port)}, []string{"tls-port", strconv.Itoa(tlsPort)},
		[]string{"tls-replication", replication}, []string{"tls-auth-clients", authClients},
	), err
}

// shown is the one certificate that a server has for clients and peers alike. It trusts those of both neighbouring stages.
func (l Listener) shown(stage tlsstage.Stage) (*pki.Identity, error) {
	if stage.TakesTLS() && l.Identity == nil {
		return nil, errors.New("it has no certificate yet")
	}
	if l.BusSecret == "" || stage == tlsstage.Required {
		return l.Identity, nil
	}
	shared, err := pki.Shared(l.BusSecret)
	shown := &pki.Identity{Pair: shared, Trust: shared.Certificate}
	if stage.HasCertificates() && l.Identity != nil {
		shown.Trust += l.Identity.Trust
	}
	if stage.TakesTLS() {
		shown.Pair = l.Identity.Pair
	}
	return shown, err
}
