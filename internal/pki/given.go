package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Given is a user's certificate, in the forms that all engines read.
type Given struct {
	Pair
	// Authorities are those of ca.crt.
	Authorities string
	parsed      tls.Certificate
	until       time.Time
}

var byteOrderMark = []byte("\ufeff")

// ParseGiven reads the three files of a Secret in cert-manager's layout.
func ParseGiven(certificate, key, authorities []byte) (*Given, error) {
	parsed, err := tls.X509KeyPair(bytes.TrimPrefix(certificate, byteOrderMark), bytes.TrimPrefix(key, byteOrderMark))
	if err != nil {
		return nil, fmt.Errorf("tls.crt and tls.key are no pair: %w", err)
	}
	given := &Given{parsed: parsed, until: parsed.Leaf.NotAfter}
	// Java reads only PKCS#8, and cert-manager writes PKCS#1 unless told otherwise.
	if given.Pair, err = Encode(parsed.PrivateKey, parsed.Certificate...); err != nil {
		return nil, fmt.Errorf("tls.key: %w", err)
	}
	for _, der := range decodeAll(bytes.TrimPrefix(authorities, byteOrderMark)) {
		if _, err := x509.ParseCertificate(der); err != nil {
			return nil, fmt.Errorf("ca.crt: %w", err)
		}
		given.Authorities += encode(certificateBlock, der)
	}
	if given.Authorities == "" {
		return nil, errors.New("ca.crt holds no certificate")
	}
	return given, nil
}

// Demands are what an engine needs of a user's certificate.
type Demands struct {
	Hosts []string
	// Mutual means that members also show it as clients. Rooted means that they, like OpenSSL, trust no chain short of its root.
	Mutual, Rooted bool
}

// Check fails unless clients and members would accept the certificate now.
func (g *Given) Check(demands Demands, now time.Time) error {
	leaf := g.parsed.Leaf
	if now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) { // The library's words would hold the time, and so rewrite the status.
		return fmt.Errorf("tls.crt is valid only from %s to %s", leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	for _, host := range demands.Hosts {
		if leaf.VerifyHostname(host) != nil {
			return fmt.Errorf("tls.crt is not valid for the name %s; it names %q", host, leaf.DNSNames)
		}
	}
	if err := verify(g.parsed.Certificate, g.Authorities, x509.ExtKeyUsageServerAuth, now); err != nil {
		return fmt.Errorf("by ca.crt, tls.crt is no server's certificate: %w", err)
	}
	roots := filter(g.Authorities, func(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) })
	chain := slices.Concat(g.parsed.Certificate, decodeAll([]byte(g.Authorities)))
	if demands.Rooted && verify(chain, roots, x509.ExtKeyUsageServerAuth, now) != nil {
		return errors.New("ca.crt lacks the root of the chain, without which members do not accept each other")
	}
	if demands.Mutual && verify(g.parsed.Certificate, g.Authorities, x509.ExtKeyUsageClientAuth, now) != nil {
		return errors.New("tls.crt lacks the usage client auth, which members need to reach each other")
	}
	return nil
}

// Source gives every member this certificate.
func (g *Given) Source() *Source { return &Source{Trust: g.Authorities, given: g} }

// SignedBy reports whether a server that trusts these authorities accepts the pair from a client now.
func (p Pair) SignedBy(trust string) bool {
	return verify(decodeAll([]byte(p.Certificate)), trust, x509.ExtKeyUsageClientAuth, time.Now()) == nil
}

func verify(chain [][]byte, trust string, usage x509.ExtKeyUsage, now time.Time) error {
	certificates, err := x509.ParseCertificates(bytes.Join(chain, nil))
	if err != nil || len(certificates) == 0 {
		return errors.Join(errors.New("there is no certificate"), err)
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage}}
	options.Roots.AppendCertsFromPEM([]byte(trust))
	for _, link := range certificates[1:] {
		options.Intermediates.AddCert(link)
	}
	_, err = certificates[0].Verify(options)
	if invalid, is := errors.AsType[x509.CertificateInvalidError](err); is && invalid.Reason == x509.Expired {
		return errors.New("an authority of it has expired")
	}
	return err
}

// ClientConfig accepts any server that a trusted authority vouches for, since members are dialled at IPs that a user's
// certificate does not name. It is nil when nothing is trusted.
func ClientConfig(trust string) *tls.Config {
	if trust == "" {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, // VerifyPeerCertificate does all but the name.
		VerifyPeerCertificate: func(chain [][]byte, _ [][]*x509.Certificate) error {
			return verify(chain, trust, x509.ExtKeyUsageServerAuth, time.Now())
		},
	}
}
