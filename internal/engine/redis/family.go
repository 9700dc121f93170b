// Package redis runs Redis and Valkey.
package redis

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/tlsstage"
)

// imageUser is the uid in the stock images of both distributions.
const imageUser = 999

var images = engine.Images{"redis": "docker.io/library/redis", "valkey": "docker.io/valkey/valkey"}

var clientPort = corev1.ContainerPort{Name: "redis", ContainerPort: node.Port}

var (
	oldest = map[v1.RedisDistribution]lifecycle.Release{v1.DistributionRedis: {Version: "7.0"}, v1.DistributionValkey: {Version: "7.2"}}
	// fork is the last series whose files both distributions read.
	fork = lifecycle.Release{Version: "7.2"}
)

// family is the part of a blueprint that both kinds share.
type family struct {
	*v1.RedisFamilySpec
	pod     lifecycle.PodInputs
	storage v1.Storage
	config  map[string]string
	rules   map[string][]string
}

// readFamily checks a spec whose shards have so many members, by the named field.
func readFamily(common *v1.ClusterSpec, spec *v1.RedisFamilySpec, images engine.Images, field string, members int32) (f family, err error) {
	f = family{RedisFamilySpec: spec, pod: engine.PodInputs(common, string(spec.Distribution), images), storage: common.Storage, rules: map[string][]string{}}
	if err := engine.RefuseOlder(f.pod.Release, oldest[spec.Distribution]); err != nil {
		return f, err
	}
	if common.Version == "7.0.0" {
		return f, errors.New("version: 7.0.0 ignores a renewed certificate; use 7.0.1 or later")
	}
	if f.config, err = spellConfig(common.Config); err != nil {
		return f, err
	}
	if err := f.outwaitLease(); err != nil {
		return f, err
	}
	if needed := node.ReplicasNeeded(f.config); needed >= int64(members) {
		return f, fmt.Errorf(`config: "min-replicas-to-write" of %d would refuse every write; it needs a %s of %d`, needed, field, needed+1)
	}
	for _, user := range spec.Users {
		if f.rules[user.Name], err = splitRules(user.Rules); err != nil {
			return f, fmt.Errorf("users: %s: %w", user.Name, err)
		}
	}
	return f, nil
}

// splitRules leaves all other judging to the server. Its error does not quote the rule, which may hold a password.
func splitRules(text string) ([]string, error) {
	rules := strings.Fields(text)
	for i, rule := range rules {
		if word := strings.ToLower(rule); strings.ContainsAny(word[:1], "><#!") || word == "nopass" || word == "resetpass" || word == "reset" {
			return nil, fmt.Errorf("rule %d changes passwords, which come from secretName alone", i+1)
		}
	}
	return rules, nil
}

func (f *family) access(hosts ...string) engine.Access {
	access := engine.Access{Auth: &f.Auth.Auth, Overlap: engine.Overlap(f.Auth.Overlap), Users: map[string]v1.Auth{}, Administrator: administrator, TLS: f.TLS}
	access.Hosts, access.Rooted = hosts, true

	for _, user := range f.Users {
		access.Users[user.Name] = v1.Auth{SecretName: user.SecretName, Key: user.Key}
	}
	return access
}

func (f *family) tlsStage() tlsstage.Stage {
	return tlsstage.Wanted(f.TLS.Enabled, f.TLS.AllowPlaintext)
}

func (f *family) CheckRecord(record *lifecycle.Record) error {
	if f.TLS.Enabled && plan.HasPlainBus(record) {
		return fmt.Errorf("tls.enabled: %w", plan.ErrPlainBus)
	}
	return nil
}

func (f *family) CheckRelease(ran lifecycle.Release) error {
	wanted := f.pod.Release
	if wanted.Distribution != ran.Distribution && ran.CompareSeries(fork) > 0 {
		return fmt.Errorf("distribution: %s has run here, and %s cannot read its data; they share a format only up to %s", ran, wanted.Distribution, fork.Version)
	}
	return engine.RefuseDowngrade(wanted, ran)
}

// binding returns the entries that both kinds have.
func (f *family) binding(site *engine.Site) map[string]string {
	host, port := site.Host(site.BaseName()), strconv.Itoa(node.Port)
	uri := url.URL{Scheme: "redis", Host: net.JoinHostPort(host, port)}
	entries := map[string]string{"host": host, "port": port}
	if site.Password != "" {
		entries["username"], entries["password"] = logins.DefaultUser, site.Password
		uri.User = url.UserPassword(logins.DefaultUser, site.Password)
	}
	if site.TLS.UsesTLS() {
		uri.Scheme, entries["ssl"], entries["ca.crt"] = "rediss", "true", site.Certificates.Trust
	}
	entries["uri"] = uri.String()
	return entries
}

// memberServices give each member an address for as long as it is one.
func memberServices(site *engine.Site, record *lifecycle.Record, expose *v1.Expose) (services []*corev1.Service) {
	for _, group := range record.Groups {
		for ordinal := range group.Members {
			services = append(services, site.MemberService(lifecycle.MemberName(site.Name, group.Name, ordinal), portOf(group.Name), expose))
		}
	}
	return services
}
