package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"
	"testing"
	"time"
)

func accepts(t *testing.T, trust string, identity Identity, now time.Time) error {
	t.Helper()
	parsed, err := identity.TLS()
	must(t, err)
	return verify(parsed.Certificate, trust, x509.ExtKeyUsageServerAuth, now)
}

func TestClientsWithAnOldBindingAcceptEveryRenewal(t *testing.T) {
	const lifetime, steps = 100 * time.Hour, 1200
	var (
		own      Succession
		held     Identity
		trusted  []string
		renewals int
		err      error
	)
	for hour := range steps {
		now := epoch.Add(time.Duration(hour) * time.Hour)
		own, err = own.Renew("db", lifetime, now)
		must(t, err)
		source := own.Source(lifetime, now)
		if wanted := source.Wanted([]string{"db"}, now); held.Issued.Outdated(wanted) {
			held, err = source.Issue("db-0", "node", wanted)
			must(t, err)
			renewals++
		}
		trusted = append(trusted, source.Trust)
		// The client is almost a lifetime behind, and the operator then stays away for almost half of one.
		if err := accepts(t, trusted[max(0, hour-95)], held, now.Add(45*time.Hour)); err != nil {
			t.Fatalf("in hour %d: %v", hour, err)
		}
	}
	if strings.Contains(trusted[steps-1], trusted[0]) || renewals > 3*steps/100 {
		t.Errorf("after %d renewals, the first authority is trusted: %t", renewals, strings.Contains(trusted[steps-1], trusted[0]))
	}
}

func TestAnyChangeOutdatesACertificate(t *testing.T) {
	own := Succession{Present: authority(t, "db")}
	has := own.Source(day, epoch).Wanted([]string{"db"}, epoch)
	for name, wanted := range map[string]Issued{
		"hosts":     own.Source(day, epoch).Wanted([]string{"db", "more"}, epoch),
		"lifetime":  own.Source(2*day, epoch).Wanted([]string{"db"}, epoch),
		"authority": Succession{Present: authority(t, "db")}.Source(day, epoch).Wanted([]string{"db"}, epoch),
	} {
		if !has.Outdated(wanted) || has.Outdated(has) {
			t.Errorf("a change of %s goes unnoticed", name)
		}
	}
}

func TestGivenCertificate(t *testing.T) {
	own := authority(t, "db")
	pair, _ := issue(t, own)
	other, _ := issue(t, own)
	parsed, err := pair.TLS()
	must(t, err)
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "# a comment\r\n" }
	truncated := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: parsed.Certificate[0][:50]}))
	for _, c := range []struct {
		certificate, key, authorities, host string
		after                               time.Duration
		cause                               string
	}{
		{saved(pair.Certificate), saved(pair.Key), saved(authority(t, "other").Certificate + own.Certificate), "db.shop.svc", 0, ""},
		{pair.Certificate, other.Key, own.Certificate, "db.shop.svc", 0, "no pair"},
		{pair.Certificate, pair.Key, own.Certificate, "other.shop.svc", 0, "not valid for the name other.shop.svc"},
		{pair.Certificate, pair.Key, own.Certificate, "db.shop.svc", 400 * day, "valid only from"},
		{pair.Certificate, pair.Key, authority(t, "db").Certificate, "db.shop.svc", 0, "by ca.crt"},
		{pair.Certificate, pair.Key, "text", "db.shop.svc", 0, "ca.crt holds no certificate"},
		{pair.Certificate, pair.Key, truncated, "db.shop.svc", 0, "ca.crt: x509"},
	} {
		given, err := ParseGiven([]byte(c.certificate), []byte(c.key), []byte(c.authorities))
		if err == nil {
			err = given.Check(Demands{[]string{c.host}, true, true}, epoch.Add(c.after))
		}
		if (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("want %q, got %v", c.cause, err)
		}
		if err == nil && given.Pair != pair {
			t.Errorf("it is kept as %q", given.Certificate)
		}
	}
}

func TestAChainMustReachItsRootForOpenSSL(t *testing.T) {
	template := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: epoch, NotAfter: epoch.Add(day), IsCA: true, BasicConstraintsValid: true}
	}
	var chain []*Authority
	var issuer *Authority
	for _, name := range []string{"root", "intermediate"} {
		pair, err := create(template(name), issuer)
		must(t, err)
		issuer, err = Open(pair)
		must(t, err)
		chain = append(chain, issuer)
	}
	leaf, _ := issue(t, issuer)
	for authorities, rooted := range map[string]bool{chain[1].Certificate: false, chain[1].Certificate + chain[0].Certificate: true} {
		given, err := ParseGiven([]byte(leaf.Certificate), []byte(leaf.Key), []byte(authorities))
		must(t, err)
		must(t, given.Check(Demands{}, epoch))
		if err := given.Check(Demands{Rooted: true}, epoch); (err == nil) != rooted {
			t.Errorf("with the root %t: %v", rooted, err)
		}
	}
	if own := authority(t, "db").Certificate; Valid(chain[0].Certificate+own, epoch.Add(2*day)) != own {
		t.Error("an authority that has expired counts as valid")
	}
}
