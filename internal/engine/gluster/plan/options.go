package plan

import (
	"maps"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// defaults are the options that Drover sets unless the user does.
var defaults = map[string]string{
	// A silent server stalls clients for this long, and a silent client holds its locks for that long.
	"network.ping-timeout":    "10",
	"server.tcp-user-timeout": "15",
	"server.keepalive-time":   "5",
	// The node's kernel checks permissions. A brick cannot, since a mounter does not see the groups of other pods' processes.
	"features.acl": "off",
	// Gluster's own 600 s would leave a copy behind for ten minutes.
	"cluster.heal-timeout":          "5",
	"diagnostics.brick-log-level":   "WARNING",
	"diagnostics.client-log-level":  "WARNING",
	"performance.client-io-threads": "off",
}

// speedDefaults are no condition of a formed volume, so an older pool stays Available until it gets them.
var speedDefaults = map[string]string{
	// Heals have the least priority. While more of their calls wait than this admits, a brick's idle threads spin.
	"performance.least-prio-threads": "64",
	"cluster.shd-max-threads":        "4",
}

// quotaDefaults can be set only once size limits are on. With Gluster's own, a fast writer overshoots a limit many times over.
// The image's quota module makes these cheap far below a limit: see images/gluster/build-quota.
var quotaDefaults = map[string]string{"features.soft-timeout": "0", "features.hard-timeout": "0"}

// owned are the options, or the beginnings of their names, that Drover's guarantees rest on.
var owned = strings.Fields(`
	cluster.quorum- cluster.server-quorum- cluster.self-heal-daemon cluster.granular-entry-heal cluster.favorite-child-policy
	cluster.force-migration cluster.halo- cluster.op-version cluster.max-op-version cluster.brick- cluster.max-bricks-per-process
	cluster.enable-shared-storage cluster.localtime-logging cluster.daemon-log-level cluster.ensure-durability
	cluster.data-change-log cluster.metadata-change-log cluster.entry-change-log
	features.quota features.inode-quota features.shard features.read-only features.worm features.bitrot features.scrub
	storage.fips-mode-rchecksum storage.owner- storage.batch-fsync- storage.health-check-
	server.ssl server.root-squash server.all-squash server.allow-insecure client.ssl client.bind-insecure
	auth. ssl. transport. config. nfs. ganesha. debug. user.`)

// Owned reports whether an option is not the user's to set.
func Owned(name string) bool {
	return slices.ContainsFunc(owned, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (p *Pool) missingDefaults() map[string]string {
	missing := maps.Clone(defaults)
	if !p.volume.Started {
		maps.Copy(missing, speedDefaults)
	}
	if p.secured() {
		maps.Copy(missing, tlsOptions)
	}
	if p.volume.Limited() {
		maps.Copy(missing, quotaDefaults)
	}
	maps.DeleteFunc(missing, func(name, _ string) bool { return p.volume.Options[name] != "" })
	return missing
}

// tune makes the options equal the spec. Gluster applies them live, and refuses all if one is bad.
func (p *Pool) tune(*lifecycle.Plan) *change {
	if !p.formed() {
		return nil
	}
	wanted := maps.Clone(defaults)
	maps.Copy(wanted, speedDefaults)
	maps.Copy(wanted, quotaDefaults)
	maps.Copy(wanted, p.wish.Config)
	for _, name := range slices.Sorted(maps.Keys(p.volume.Options)) {
		if _, isWanted := wanted[name]; !isWanted && !Owned(name) {
			return &change{Action: brick.ResetOption, Options: map[string]string{name: ""}, reason: v1.ReasonConfiguring}
		}
	}
	maps.DeleteFunc(wanted, func(name, value string) bool { return p.volume.Options[name] == value })
	if len(wanted) == 0 {
		return nil
	}
	return &change{Action: brick.SetOptions, Options: wanted, reason: v1.ReasonConfiguring}
}
