package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func authority(t *testing.T, name string) *Authority {
	t.Helper()
	opened, err := NewAuthority(name, epoch, 1000*day)
	must(t, err)
	return opened
}

func issue(t *testing.T, by *Authority) (Pair, *x509.Certificate) {
	t.Helper()
	pair, err := by.Issue("db-0", "node", []string{"db.shop.svc", "127.0.0.1"}, epoch, epoch.Add(DefaultLifetime))
	must(t, err)
	parsed, err := pair.TLS()
	must(t, err)
	return pair, parsed.Leaf
}

func TestWhoAcceptsACertificate(t *testing.T) {
	own := authority(t, "db")
	_, leaf := issue(t, own)
	for name, c := range map[string]struct {
		trusted *Authority
		host    string
		at      time.Duration
		usage   x509.ExtKeyUsage
		valid   bool
	}{
		"by name":                       {own, "db.shop.svc", 0, x509.ExtKeyUsageServerAuth, true},
		"by IP":                         {own, "127.0.0.1", 0, x509.ExtKeyUsageServerAuth, true},
		"as a client":                   {own, "", 0, x509.ExtKeyUsageClientAuth, true},
		"with a slow clock":             {own, "", -30 * time.Minute, x509.ExtKeyUsageServerAuth, true},
		"long after renewal was due":    {own, "", 360 * day, x509.ExtKeyUsageServerAuth, true},
		"after a year":                  {own, "", 366 * day, x509.ExtKeyUsageServerAuth, false},
		"another host":                  {own, "other.shop.svc", 0, x509.ExtKeyUsageServerAuth, false},
		"another authority of one name": {authority(t, "db"), "", 0, x509.ExtKeyUsageServerAuth, false},
	} {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(c.trusted.Certificate))
		_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: c.host, CurrentTime: epoch.Add(c.at), KeyUsages: []x509.ExtKeyUsage{c.usage}})
		if (err == nil) != c.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// OpenSearch reads only PKCS#8, and matches subjects as text, last part first.
func TestEncoding(t *testing.T) {
	pair, leaf := issue(t, authority(t, "db"))
	block, _ := pem.Decode([]byte(pair.Key))
	if _, err := x509.ParsePKCS8PrivateKey(block.Bytes); err != nil || block.Type != "PRIVATE KEY" {
		t.Errorf("the key is a %s: %v", block.Type, err)
	}
	var subject pkix.RDNSequence
	_, err := asn1.Unmarshal(leaf.RawSubject, &subject)
	if err != nil || subject.String() != "CN=db-0,OU=node" || leaf.IsCA {
		t.Errorf("the subject is %s, and IsCA %t: %v", subject, leaf.IsCA, err)
	}
}

func TestALongNameIsCut(t *testing.T) {
	if _, leaf := issue(t, authority(t, strings.Repeat("n", 111))); len(leaf.Issuer.CommonName) != 64 {
		t.Errorf("the issuer is %s", leaf.Issuer)
	}
}

func TestOpenRefusesADamagedPair(t *testing.T) {
	one, other := authority(t, "db"), authority(t, "db")
	for _, pair := range []Pair{{}, {one.Certificate, other.Key}, {one.Certificate[:100], one.Key}} {
		if _, err := Open(pair); err == nil {
			t.Errorf("opened %q", pair.Certificate)
		}
	}
}
