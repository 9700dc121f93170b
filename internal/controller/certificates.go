package controller

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

// Entries of the keys Secret.
const (
	authorityCertificate, authorityKey = "ca.crt", "ca.key"
	nextCertificate, nextKey           = "next-ca.crt", "next-ca.key"
	// These hold the user's certificate while that is in force.
	givenCertificate, givenKey, givenAuthorities = "given.crt", "given.key", "given-ca.crt"
	// clientAuthoritiesKey holds a copy of those that vouch for clients.
	clientAuthoritiesKey = "client-ca.crt"
	// These hold authorities that are trusted beside those in force, and until when: ones that are to come, and ones that have gone.
	comingKey, comingUntilKey = "coming.crt", "coming-until"
	formerKey, formerUntilKey = "former.crt", "former-until"
)

const (
	// notice is how long a new authority is in the binding before members use it. The kubelet takes up to 90 s to update a mounted Secret.
	notice = 2 * time.Minute
	// formerTrust is how long the old one stays, while members change their certificates.
	formerTrust = time.Hour
)

// parsedCertificates spares an idle pass the parsing.
type parsedCertificates struct {
	own   pki.Succession
	given *pki.Given
}

// settleCertificates brings the certificates in keys up to date. While the user's Secret is bad or gone, those in force stay.
func (o *observer) settleCertificates(spec v1.TLS, keys map[string][]byte) error {
	if !spec.Enabled {
		return o.retireCertificates(keys)
	}
	present, err := o.sourceInForce(spec, keys)
	wanted, given := present, o.spec.given.certificate
	switch {
	case err != nil, o.desired.Paused && present != nil:
	case spec.SecretName == "":
		wanted, err = o.renewAuthority(spec, keys)
	case given != nil:
		wanted = given.Source()
	}
	if err != nil || wanted == nil {
		return fmt.Errorf("the certificates in Secret %s cannot be used: %w", o.site.KeysName(), cmp.Or(err, errors.New("there are none")))
	}

	now := time.Now()
	stamp := func(after time.Duration) []byte { return now.Add(after).UTC().AppendFormat(nil, time.RFC3339) }
	passed := func(key string) bool {
		at, _ := time.Parse(time.RFC3339, string(keys[key]))
		return now.After(at)
	}
	if present != nil && !pki.Overlap(present.Trust, wanted.Trust) {
		if string(keys[comingKey]) != wanted.Trust {
			keys[comingKey], keys[comingUntilKey] = []byte(wanted.Trust), stamp(notice)
		}
		if !passed(comingUntilKey) && !present.Wanted(nil, now).Expired(now.Add(secretsAge)) {
			present.Trust += wanted.Trust + string(keys[formerKey])
			o.site.Certificates = present
			o.findings = append(o.findings, *lifecycle.Findingf(v1.ReasonRollingOut, "the binding has the new authority, whose certificates members take at %s", keys[comingUntilKey]))
			return nil
		}
		keys[formerKey], keys[formerUntilKey] = []byte(present.Trust), stamp(formerTrust)
	}
	stale := []string{comingKey, comingUntilKey}
	if passed(formerUntilKey) {
		stale = append(stale, formerKey, formerUntilKey)
	}
	if wanted != present && given != nil {
		keys[givenCertificate], keys[givenKey], keys[givenAuthorities] = []byte(given.Certificate), []byte(given.Key), []byte(given.Authorities)
	} else if wanted != present {
		stale = append(stale, givenCertificate, givenKey, givenAuthorities)
	}
	maps.DeleteFunc(keys, func(key string, _ []byte) bool { return slices.Contains(stale, key) })
	wanted.Trust += string(keys[formerKey])
	o.site.Certificates = wanted
	return nil
}

// retireCertificates keeps those in force for as long as members may use them, although the spec no longer names any.
func (o *observer) retireCertificates(keys map[string][]byte) (err error) {
	switch o.record.TLS {
	case lifecycle.TLSRecord{}:
		return nil
	case lifecycle.TLSRecord{Stage: tlsstage.Off}:
		for _, key := range []string{
			authorityCertificate, authorityKey, nextCertificate, nextKey, givenCertificate, givenKey, givenAuthorities,
			comingKey, comingUntilKey, formerKey, formerUntilKey,
		} {
			delete(keys, key)
		}
		return nil
	}
	source, err := o.sourceInForce(v1.TLS{}, keys)
	if err == nil && source == nil {
		source, err = o.renewAuthority(v1.TLS{}, keys)
	}
	if err != nil {
		return fmt.Errorf("the certificates in Secret %s cannot be used: %w", o.site.KeysName(), err)
	}
	source.Trust += string(keys[formerKey])
	o.site.Certificates = source
	return nil
}

// settleClientAuthorities keeps those in force while the user's Secret is bad or gone.
func (o *observer) settleClientAuthorities(source *v1.SecretKey, keys map[string][]byte) {
	if given := o.spec.given.clientAuthorities; source == nil {
		delete(keys, clientAuthoritiesKey)
	} else if given != "" && !o.desired.Paused {
		keys[clientAuthoritiesKey] = []byte(given)
	}
	o.site.ClientAuthorities = string(keys[clientAuthoritiesKey])
}

// sourceInForce is nil for a new cluster.
func (o *observer) sourceInForce(spec v1.TLS, keys map[string][]byte) (_ *pki.Source, err error) {
	switch known := o.certificates.given; {
	case keys[givenKey] == nil && keys[authorityKey] == nil:
		return nil, nil
	case keys[givenKey] == nil:
		return o.renewAuthority(spec, keys)
	case known == nil || known.Certificate != string(keys[givenCertificate]) || known.Authorities != string(keys[givenAuthorities]):
		if o.certificates.given, err = pki.ParseGiven(keys[givenCertificate], keys[givenKey], keys[givenAuthorities]); err != nil {
			return nil, err
		}
	}
	return o.certificates.given.Source(), nil
}

func (o *observer) renewAuthority(wanted v1.TLS, keys map[string][]byte) (*pki.Source, error) {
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
	present, presentErr := open(o.certificates.own.Present, authorityCertificate, authorityKey)
	next, nextErr := open(o.certificates.own.Next, nextCertificate, nextKey)
	lifetime := pki.DefaultLifetime
	if wanted.Lifetime != nil {
		lifetime = wanted.Lifetime.Duration
	}
	own, err := pki.Succession{Present: present, Next: next}.Renew(o.site.Namespace+"."+o.site.BaseName(), lifetime, time.Now())
	if err = errors.Join(presentErr, nextErr, err); err != nil {
		return nil, err
	}
	o.certificates.own = own
	keys[authorityCertificate], keys[authorityKey] = []byte(own.Present.Certificate), []byte(own.Present.Key)
	delete(keys, nextCertificate)
	delete(keys, nextKey)
	if own.Next != nil {
		keys[nextCertificate], keys[nextKey] = []byte(own.Next.Certificate), []byte(own.Next.Key)
	}
	return own.Source(lifetime, time.Now()), nil
}
