package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis"
)

// The API's bounds.
const maxUsers, maxRules = 32, 4096

const valkeyShardLabel = "valkey.io/shard-index"

var (
	userName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.@]{0,63}$`)
	// passwordRule matches the ACL rules that set or clear a password.
	passwordRule = regexp.MustCompile(`(?i)(^|\s)([><#!]|(nopass|resetpass|reset)(\s|$))`)
)

// valkeyCluster reads the resource of the Valkey project's operator, whose fields have moved between releases.
func (c *conversion) valkeyCluster(s *source) {
	d := c.startResource(redis.ClusterDriver, s)
	spec, from := &d.cluster.(*v1.RedisCluster).Spec, s.root.at("spec")
	d.podLabels = []string{"valkey.io/cluster"}
	d.generated = []string{"valkey-" + d.sourceName, "internal-" + d.sourceName + "-*"}
	d.answersAtName("valkey-", "", redisPort)

	shards, replicas := from.at("shards"), first(from.at("replicasPerShard"), from.at("replicas"))
	if !shards.filled {
		shards.fail("it must be given")
	}
	spec.Shards, spec.MembersPerShard = shards.within(shards.count(0), 1, maxShards), replicas.within(1+replicas.count(0), 1, maxPerShard)
	spec.Resources = resources(from.at("resources"))
	d.redisImage(&spec.RedisFamilySpec, from.at("image"), "valkey")
	for _, entry := range from.at("config").entries() {
		d.settings = append(d.settings, setting{entry, spec.Config, strings.ToLower(entry.key), unquote(entry.text())})
	}
	if persistence := from.at("persistence"); persistence.filled {
		spec.Storage = v1.Storage{Size: volumeSize(persistence.at("size"), ""), ClassName: persistence.at("storageClassName").reference()}
		d.setDeletion(persistence.at("reclaimPolicy"), persistence.at("reclaimPolicy").choice("Retain", "Delete") == "Delete")
	} else {
		spec.Storage = noVolume(persistence)
	}

	if tls := first(from.at("networking", "tls"), from.at("tls")); tls.filled {
		secret := first(tls.at("certificates", "server"), tls.at("certificate"))
		spec.TLS = userTLS(secret.at("secretName"), secret.at("ca"), secret.at("cert"), secret.at("key"))
		spec.TLS.Enabled, d.old.TLS = true, true
		d.old.ClientCertificate = tls.at("clientAuth", "mode").value == "Required"
	}
	users := first(from.at("acl", "users"), from.at("users"))
	for _, user := range users.items() {
		valkeyUser(d, &spec.RedisFamilySpec, user)
	}
	if spec.Auth.SecretName == "" {
		users.guess("gives the user default no password, so Drover generates one; auth.disabled lets clients in without")
	}

	p := d.pod(&spec.PodTemplate)
	p.metadata(from.at("podMetadata"))
	p.placement(from.at("scheduling"), from)
	p.account(from.at("serviceAccountName"))
	for _, item := range from.at("containers").items() {
		if name := item.at("name").value; name == "server" || name == "metrics-exporter" {
			item.drop("patches a container of the old operator's")
		} else {
			p.containers(&p.Spec.Containers, []*field{item}, "sidecar")
		}
	}
}

func valkeyUser(d *draft, family *v1.RedisFamilySpec, user *field) {
	secret := first(user.at("password", "secret"), user.at("passwordSecret"))
	isOn := user.at("enabled").flag(true) && user.at("state").choice("Enabled", "Disabled") != "Disabled"
	hasPassword := secret.at("name").filled && !user.at("nopass").flag(false) && !user.at("resetpass").flag(false)
	name := user.at("name").word()
	if !isOn || !hasPassword {
		user.drop("Drover has only users that are enabled and have a password")
		return
	}
	user.at("password", "type").take()
	key := name
	if keys := secret.at("keys").items(); len(keys) > 0 {
		key = secretKey(keys[0], "")
	}
	auth := v1.Auth{SecretName: secret.at("name").reference()}
	if key != passwordKey {
		auth.Key = key
	}
	if name == "default" {
		family.Auth.Auth = auth
		d.hasPassword(auth.SecretName, key)
		return
	}
	isTaken := strings.HasPrefix(name, "drover") || slices.ContainsFunc(family.Users, func(other v1.RedisUser) bool { return other.Name == name })
	switch rules := valkeyRules(user); {
	case passwordRule.MatchString(rules):
		user.drop(withheld)
	case isTaken || !userName.MatchString(name) || strings.Contains(key, "@"):
		user.drop("Drover takes no user of this name")
	case len(family.Users) == maxUsers || len(rules) > maxRules:
		user.drop("passes Drover's limits on users and their rules")
	default:
		family.Users = append(family.Users, v1.RedisUser{Name: name, SecretName: auth.SecretName, Key: auth.Key, Rules: cmp.Or(rules, "-@all")})
	}
}

func valkeyRules(user *field) string {
	var rules []string
	for _, part := range []struct{ prefix, section, key string }{
		{"~", "keys", "readWrite"}, {"%R~", "keys", "readOnly"}, {"%W~", "keys", "writeOnly"},
		{"&", "channels", "patterns"}, {"+", "commands", "allow"}, {"-", "commands", "deny"},
	} {
		for _, word := range user.at(part.section, part.key).words() {
			rules = append(rules, part.prefix+word)
		}
	}
	return strings.Join(append(rules, strings.Fields(user.at("permissions").text())...), " ")
}
