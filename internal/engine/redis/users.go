package redis

import (
	"cmp"
	"maps"
	"strings"

	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// administrator may run every command. Its login is in a Secret of its own.
const administrator = "drover-administrator"

// applicationRules leave out what administers the server, but for the questions that common clients and frameworks ask.
var applicationRules = strings.Fields(`~* &* +@all -@admin +config|get +role +lastsave +client|list +slowlog|get +slowlog|len +cluster|replicas +cluster|slaves`)

// Spring Session turns these on unless they are, which an application may not do.
const eventsSetting, sessionEvents = "notify-keyspace-events", "Egx"

func (f *family) superuser(site *engine.Site) bool {
	return *cmp.Or(f.Auth.Superuser, new(!site.Production))
}

// logins are those of all users but Drover's own.
func (f *family) logins(site *engine.Site) node.Logins {
	all := node.Logins{administrator: {Hashes: []string{logins.Hash([]byte(site.Key.Password(administrator)))}, Rules: access.Everything}}
	for user, hashes := range site.Logins {
		all[user] = node.Login{Hashes: hashes, Rules: f.rules[user]}
	}
	if !f.superuser(site) {
		all[logins.DefaultUser] = node.Login{Hashes: site.Logins[logins.DefaultUser], Rules: applicationRules}
	}
	return all
}

func (f *family) configAt(site *engine.Site) map[string]string {
	if f.superuser(site) {
		return f.config
	}
	config := map[string]string{eventsSetting: sessionEvents}
	maps.Copy(config, f.config)
	return config
}
