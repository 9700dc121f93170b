// Package pki is a certificate authority for one cluster. Everything is PEM, keys are in PKCS#8, and its own are ECDSA P-256.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	certificateBlock = "CERTIFICATE"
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

// NewAuthority makes one.
func NewAuthority(name string, now time.Time, lifetime time.Duration) (*Authority, error) {
	// OpenSSL looks an issuer up by its subject, so a successor has another.
	pair, err := create(&x509.Certificate{
		Subject:   pkix.Name{CommonName: name[:min(len(name), maxName)], Organization: []string{"Drover"}, SerialNumber: strconv.FormatInt(now.Unix(), 10)},
		NotBefore: now.Add(-skew), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	return Open(pair)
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
func (a *Authority) Issue(name, unit string, hosts []string, now, until time.Time) (Pair, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, OrganizationalUnit: []string{unit}}, NotBefore: now.Add(-skew), NotAfter: until,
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
	return Encode(key, signed)
}

// Encode turns a key and its chain of certificates in DER into a Pair.
func Encode(key crypto.PrivateKey, chain ...[]byte) (Pair, error) {
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	pair := Pair{Key: encode("PRIVATE KEY", encoded)}
	for _, certificate := range chain {
		pair.Certificate += encode(certificateBlock, certificate)
	}
	return pair, err
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// decodeAll returns the DER of each block.
func decodeAll(text []byte) (blocks [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block.Bytes)
	}
	return blocks
}

// Overlap reports whether two lists of certificates have one in common.
func Overlap(some, others string) bool {
	return filter(some, func(c *x509.Certificate) bool { return strings.Contains(others, encode(certificateBlock, c.Raw)) }) != ""
}

// Valid keeps those of a list of certificates that are valid now.
func Valid(list string, now time.Time) string {
	return filter(list, func(c *x509.Certificate) bool { return !now.Before(c.NotBefore) && !now.After(c.NotAfter) })
}

func filter(list string, keep func(*x509.Certificate) bool) (kept string) {
	for _, der := range decodeAll([]byte(list)) {
		if certificate, err := x509.ParseCertificate(der); err == nil && keep(certificate) {
			kept += encode(certificateBlock, der)
		}
	}
	return kept
}
