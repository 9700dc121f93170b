package controller

import (
	"errors"
	"fmt"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/pki"
)

// Entries of the keys Secret.
const (
	authorityCertificate, authorityKey = "ca.crt", "ca.key"
	nextCertificate, nextKey           = "next-ca.crt", "next-ca.key"
	// These hold the last good copy of the user's Secret.
	givenCertificate, givenKey, givenAuthorities = "given.crt", "given.key", "given-ca.crt"
	// trusted is what was trusted when it last changed, and former what was before, until formerUntil.
	trustedKey, formerKey, formerUntilKey = "trusted.crt", "former.crt", "former-until"
)

// formerTrust is how long authorities stay trusted after the user has replaced them, while members change their certificates.
const formerTrust = time.Hour

// parsedCertificates spares an idle pass the parsing.
type parsedCertificates struct {
	own   pki.Succession
	given *pki.Given
}

// settleCertificates brings the certificates in keys up to date.
func (p *pass) settleCertificates(wanted v1.TLS, keys map[string][]byte) (err error) {
	if !wanted.Enabled {
		return nil
	}
	var source *pki.Source
	if wanted.SecretName == "" {
		source, err = p.renewAuthority(wanted, keys)
	} else {
		source, err = p.copyGiven(keys)
	}
	if err != nil {
		return fmt.Errorf("the certificates in Secret %s cannot be used: %w", p.site.KeysName(), err)
	}

	if before := string(keys[trustedKey]); before != source.Trust {
		// Drover's own authorities overlap by themselves.
		if keys[trustedKey] = []byte(source.Trust); before != "" && !pki.Overlap(before, source.Trust) {
			keys[formerKey], keys[formerUntilKey] = []byte(before), []byte(time.Now().Add(formerTrust).UTC().Format(time.RFC3339))
		}
	}
	if until, _ := time.Parse(time.RFC3339, string(keys[formerUntilKey])); time.Now().After(until) {
		delete(keys, formerKey)
		delete(keys, formerUntilKey)
	}
	source.Trust += string(keys[formerKey])
	p.site.Certificates = source
	return nil
}

func (p *pass) renewAuthority(wanted v1.TLS, keys map[string][]byte) (*pki.Source, error) {
	open := func(known *pki.Authority, certificate, key string) (*pki.Authority, error) {
		switch pair := (pki.Pair{Certificate: string(keys[certificate]), Key: string(keys[key])}); {
		case pair.Certificate == "" || pair.Key == "":
			return nil, nil
		case known != nil && known.Pair == pair:
			return known, nil
		default:
			return pki.Open(pair)
		}
	}
	present, presentErr := open(p.certificates.own.Present, authorityCertificate, authorityKey)
	next, nextErr := open(p.certificates.own.Next, nextCertificate, nextKey)
	lifetime := pki.DefaultLifetime
	if wanted.Lifetime != nil {
		lifetime = wanted.Lifetime.Duration
	}
	own, err := pki.Succession{Present: present, Next: next}.Renew(p.site.Namespace+"."+p.site.BaseName(), lifetime, time.Now())
	if err = errors.Join(presentErr, nextErr, err); err != nil {
		return nil, err
	}
	p.certificates.own = own
	keys[authorityCertificate], keys[authorityKey] = []byte(own.Present.Certificate), []byte(own.Present.Key)
	delete(keys, nextCertificate)
	delete(keys, nextKey)
	if own.Next != nil {
		keys[nextCertificate], keys[nextKey] = []byte(own.Next.Certificate), []byte(own.Next.Key)
	}
	return own.Source(lifetime, time.Now()), nil
}

// copyGiven goes on with the last good certificate while the user's Secret is bad or gone.
func (p *pass) copyGiven(keys map[string][]byte) (_ *pki.Source, err error) {
	if given := p.spec.given.certificate; given != nil && (!p.desired.Paused || keys[givenKey] == nil) {
		keys[givenCertificate], keys[givenKey], keys[givenAuthorities] = []byte(given.Certificate), []byte(given.Key), []byte(given.Authorities)
		p.certificates.given = given
	}
	if known := p.certificates.given; known == nil || known.Certificate != string(keys[givenCertificate]) {
		if p.certificates.given, err = pki.ParseGiven(keys[givenCertificate], keys[givenKey], keys[givenAuthorities]); err != nil {
			return nil, err
		}
	}
	return p.certificates.given.Source(), nil
}
