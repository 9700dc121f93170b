package pki

import (
	"crypto/x509"
	"sync"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// publicRoots brings the authorities along, since most engines' images have none.
var publicRoots = sync.OnceValue(func() *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	return roots
})

// PublicRootsAnd adds authorities in PEM to the public ones. It reports whether that text is empty or holds any.
func PublicRootsAnd(authorities string) (roots *x509.CertPool, usable bool) {
	roots = publicRoots().Clone()
	return roots, authorities == "" || roots.AppendCertsFromPEM([]byte(authorities))
}
