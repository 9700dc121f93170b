// Package pki is a certificate authority for one cluster. Everything is PEM, and keys are ECDSA P-256 in PKCS#8.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net"
	"slices"
	"time"
)

const (
	day               = 24 * time.Hour
	authorityLifetime = 20 * 365 * day
	leafLifetime      = 365 * day
	renewBefore       = leafLifetime / 3
	// skew lets a machine whose clock is behind accept a new certificate.
	skew = time.Hour
	// maxName is X.509's bound on a common name, which strict parsers enforce.
	maxName = 64
)

// Pair is a certificate with its private key.
type Pair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// Authority issues certificates.
type Authority struct {
	Pair
	certificate *x509.Certificate
	signer      crypto.PrivateKey
}

// NewAuthority makes the pair that Open takes.
func NewAuthority(name string, now time.Time) (Pair, error) {
	return create(&x509.Certificate{
		Subject: pkix.Name{CommonName: name[:min(len(name), maxName)], Organization: []string{"Drover"}}, NotBefore: now.Add(-skew), NotAfter: now.Add(authorityLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil)
}

// Open reads an authority.
func Open(pair Pair) (*Authority, error) {
	parsed, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	return &Authority{pair, parsed.Leaf, parsed.PrivateKey}, nil
}

// TLS parses the pair.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key))
}

// Issue makes a certificate for servers and clients alike, with the subject CN=name,OU=unit. Hosts are names or IPs.
func (a *Authority) Issue(name, unit string, hosts []string, now time.Time) (Pair, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, OrganizationalUnit: []string{unit}}, NotBefore: now.Add(-skew), NotAfter: now.Add(leafLifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return create(template, a)
}

// create signs with the new key itself when there is no issuer.
func create(template *x509.Certificate, issuer *Authority) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if issuer == nil {
		issuer = &Authority{certificate: template, signer: key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.signer)
	if err != nil {
		return Pair{}, err
	}
	return Encode(signed, key)
}

// Encode turns a certificate in DER and its key into a Pair.
func Encode(certificate []byte, key *ecdsa.PrivateKey) (Pair, error) {
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	text := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return Pair{text("CERTIFICATE", certificate), text("PRIVATE KEY", encoded)}, err
}

// Issued describes a certificate, and holds nothing secret.
type Issued struct {
	// Authority is the Fingerprint of its issuer.
	Authority string    `json:"authority"`
	Hosts     []string  `json:"hosts,omitempty"`
	At        time.Time `json:"at"`
}

// Fingerprint tells one authority from another.
func (a *Authority) Fingerprint() string {
	sum := sha256.Sum256(a.certificate.Raw)
	return hex.EncodeToString(sum[:8])
}

// Outdated reports whether the certificate should be replaced by one like wanted, whose At is now.
func (i Issued) Outdated(wanted Issued) bool {
	return i.Authority != wanted.Authority || !slices.Equal(i.Hosts, wanted.Hosts) || wanted.At.Sub(i.At) > leafLifetime-renewBefore
}
