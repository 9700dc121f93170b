package search

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/logins"
)

func (b *blueprint) secure() bool { return !b.spec.Auth.Disabled }

func (b *blueprint) overlap() time.Duration {
	if b.spec.Auth.Overlap == nil {
		return 0
	}
	return b.spec.Auth.Overlap.Duration
}

func (b *blueprint) Access(site *engine.Site) engine.Access {
	if !b.secure() {
		return engine.Access{Auth: &b.spec.Auth.Auth}
	}
	access := engine.Access{
		Auth: &b.spec.Auth.Auth, Overlap: new(b.overlap()), Bcrypt: true, Users: map[string]v1.Auth{}, OwnAuthority: true,
		LoginName: func(user, hash string) string { return b.loginName(site, user, hash) },
		TLS:       v1.TLS{Enabled: true, SecretName: b.spec.TLS.SecretName, Keys: b.spec.TLS.Keys, Lifetime: b.spec.TLS.Lifetime},
	}
	access.Hosts = []string{site.Host(site.BaseName())}
	for _, user := range b.spec.Users {
		access.Users[user.Name] = v1.Auth{SecretName: user.SecretName, Key: user.Key}
	}
	return access
}

// Elasticsearch passes over an entry in its files that has one of its own names. A user would then get the built-in role's privileges.
var (
	reservedUser = regexp.MustCompile(`^(elastic|kibana|remote_monitoring_user|(kibana|logstash|beats|apm)_system)$`)
	reservedRole = regexp.MustCompile(`^(superuser|viewer|editor|transport_client|remote_monitoring_(agent|collector)|(kibana|logstash|beats|apm)_system|` +
		`(kibana|monitoring|reporting|snapshot|enrich|apm)_user|(kibana|ingest|logstash|beats)_admin|` +
		`(machine_learning|watcher|rollup|transform|data_frame_transforms|inference)_(admin|user))$`)
)

func (b *blueprint) checkNames() error {
	for _, user := range b.spec.Users {
		if b.dialect == node.Elasticsearch && reservedUser.MatchString(user.Name) {
			return fmt.Errorf("users: %s is one of Elasticsearch's own; choose another name", user.Name)
		}
	}
	for _, role := range b.spec.Roles {
		if b.dialect == node.Elasticsearch && reservedRole.MatchString(role.Name) {
			return fmt.Errorf("roles: %s is one of Elasticsearch's own; choose another name", role.Name)
		}
	}
	return nil
}

// loginName is the one for a binding.
func (b *blueprint) loginName(site *engine.Site, user, hash string) string {
	if b.overlap() == 0 {
		return user
	}
	return alias(site, user, hash)
}

// alias is a second name of a user, which goes with one password. The cluster's key keeps it from giving that away.
func alias(site *engine.Site, user, hash string) string {
	return user + "." + site.Key.Password("alias/" + hash)[:8]
}

// logins gives a user's own name the oldest password that still works. The alias is there with no overlap too,
// so that a binding which gains or loses it works at once.
func (b *blueprint) logins(site *engine.Site) (wanted node.Logins) {
	names, roles := map[string]string{logins.DefaultUser: node.AdminUser}, map[string][]string{logins.DefaultUser: {b.dialect.Superuser}}
	for _, user := range b.spec.Users {
		names[user.Name], roles[user.Name] = user.Name, user.Roles
	}
	for _, user := range slices.Sorted(maps.Keys(names)) {
		for i, password := range site.Passwords[user] {
			if b.dialect == node.OpenSearch { // The hash is the same, but under the first name 2.19 takes no password beyond ASCII.
				password.Bcrypt = strings.Replace(password.Bcrypt, "$2a$", "$2y$", 1)
			}
			if i == 0 {
				wanted.Accounts = append(wanted.Accounts, node.Account{Name: names[user], Hash: password.Bcrypt, Roles: roles[user]})
			}
			wanted.Accounts = append(wanted.Accounts, node.Account{Name: alias(site, names[user], password.Hash), Hash: password.Bcrypt, Roles: roles[user]})
		}
	}
	for _, role := range b.spec.Roles {
		own := node.Role{Name: role.Name, Cluster: role.Cluster}
		for _, indices := range role.Indices {
			own.Indices = append(own.Indices, node.IndexPrivileges(indices))
		}
		wanted.Roles = append(wanted.Roles, own)
	}
	return wanted
}

func loginsID(site *engine.Site, wanted node.Logins) string {
	text, _ := json.Marshal(wanted) // It holds only strings.
	return site.Key.Password("search/" + string(text))[:16]
}
