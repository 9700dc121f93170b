package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"io"
	"math/big"
	"time"
)

// Shared returns a key that all who know the secret derive alike, with a certificate that is its own authority and never expires.
// The secret is 32 bytes in hex.
func Shared(secret string) (Pair, error) {
	scalar, err := hex.DecodeString(secret)
	if err != nil {
		return Pair{}, err
	}
	signer, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "peer"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
	}
	signed, err := x509.CreateCertificate(nil, template, template, signer.Public(), deterministic{signer})
	if err != nil {
		return Pair{}, err
	}
	return Encode(signer, signed)
}

// deterministic signs by RFC 6979. OpenSSL trusts a certificate that signs itself only if it has the very same bytes.
type deterministic struct{ *ecdsa.PrivateKey }

func (d deterministic) Sign(_ io.Reader, digest []byte, options crypto.SignerOpts) ([]byte, error) {
	return d.PrivateKey.Sign(nil, digest, options)
}
