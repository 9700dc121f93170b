package member

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"math/big"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/pki"
)

// peerIdentity returns the key that all servers of the ensemble derive alike, and a certificate for it.
// Each trusts only that key, or it would follow the leader of any ensemble that has inherited a peer's IP.
// ZooKeeper's other means, a SASL login, shuts out a joiner whose ID is lower than a voter's.
func peerIdentity(key channel.Key) (pki.Pair, error) {
	scalar, err := hex.DecodeString(key.Password("zookeeper-peers"))
	if err != nil {
		return pki.Pair{}, err
	}
	signer, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	if err != nil {
		return pki.Pair{}, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "peer"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
	if err != nil {
		return pki.Pair{}, err
	}
	return pki.Encode(signer, signed)
}
