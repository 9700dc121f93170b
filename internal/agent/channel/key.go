// Package channel carries verbs to agents, over TLS that only the cluster's key opens.
package channel

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
)

// Key is a cluster's one secret. All credentials that only Drover uses derive from it.
type Key []byte

// Password derives the password for one purpose.
func (k Key) Password(purpose string) string {
	return hex.EncodeToString(k.derive("password/" + purpose))
}

// Fingerprint tells one key from another, and gives nothing away.
func (k Key) Fingerprint() string { return hex.EncodeToString(k.derive("fingerprint")) }

// lineageMark parts the lineage of a copy from the random rest of its key.
const lineageMark = "."

// NewKey returns a random key. The lineage is empty for an original, and else tells one copy from another.
func NewKey(lineage string) Key {
	return Key(strings.TrimPrefix(lineage+lineageMark, lineageMark) + rand.Text() + rand.Text())
}

// Lineage is the one that the key was made with.
func (k Key) Lineage() string {
	if lineage, _, copied := strings.Cut(string(k), lineageMark); copied {
		return lineage
	}
	return ""
}

func (k Key) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

var errStranger = errors.New("the peer does not hold this cluster's key")

// tlsConfig has both sides prove that they hold the same derived key. There is no authority and no
// expiry, so the channel that repairs a cluster cannot itself lapse, and a reused IP cannot mislead it.
func (k Key) tlsConfig() (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(k.derive("channel"))
	public, _ := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("make the channel's certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // VerifyConnection pins the key instead.
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errStranger
			}
			return nil
		},
	}, nil
}
