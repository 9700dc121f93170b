package redis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/source"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/logins"

	v1 "drover.dev/drover/api/v1"
)

// carried are the settings that change what applications see, with the server's defaults.
var carried = map[string]string{
	"maxmemory-policy": "noeviction", "maxmemory-samples": "5", "notify-keyspace-events": "", "databases": "16", "cluster-databases": "1",
	"timeout": "0", "maxclients": "10000", "appendfsync": "everysec", "busy-reply-threshold": "5000",
	"proto-max-bulk-len": "536870912", "client-query-buffer-limit": "1073741824", "cluster-allow-reads-when-down": "no",
}

// Import is a cluster that can take over from a source.
type Import struct {
	Kind string
	Spec map[string]any
	// Summary says what was found, and Notes what does not carry over.
	Summary string
	Notes   []string
}

func (i *Import) note(format string, args ...any) {
	i.Notes = append(i.Notes, fmt.Sprintf(format, args...))
}

// ImportOf drafts the manifest for a source that is reached by follow.
func ImportOf(found *source.Description, follow *v1.Follow) *Import {
	draft := &Import{Kind: Driver.Kind, Spec: map[string]any{"follow": follow}}
	draft.takeSoftware(found.Primaries[0])
	draft.takeShape(found, follow)
	draft.takeSizes(found)
	draft.takeConfig(found)
	draft.takeLogins(found, follow)
	for _, refusal := range found.Refusals {
		draft.note("the source refuses %s. Following takes PSYNC and REPLCONF, and the cut-over CONFIG; name a user who may with --source-user", refusal)
	}
	if !found.StoresConfig {
		draft.note("the source has no config file, so a restart drops its fence. Stop it soon after the cut-over")
	}
	draft.note("scripts loaded with SCRIPT LOAD are not copied, and clients load them again. Functions are copied")
	return draft
}

func (i *Import) takeSoftware(primary *source.Primary) {
	distribution := v1.DistributionRedis
	if primary.Valkey {
		distribution = v1.DistributionValkey
	}
	i.Spec["distribution"], i.Spec["version"] = distribution, primary.Version
	if !primary.AtLeast(7, 0) || primary.Version == "7.0.0" {
		i.Spec["version"] = "7.2.11"
		i.note("Drover does not run %s, so the new cluster has 7.2.11", primary.Software)
	}
	if why := primary.CannotBeFenced(); why != "" {
		i.note("%s. You will have to stop it before the cut-over", why)
	}
	for _, module := range primary.Modules {
		if stock := primary.Valkey && module == "lua" || !primary.Valkey && primary.AtLeast(8, 0) && slices.Contains(stockModules, module); !stock {
			i.note("the source has the module %s, which the stock image lacks. Name an image that has it in /usr/local/lib/redis/modules", module)
		}
	}
}

var stockModules = []string{"vectorset", "search", "ReJSON", "timeseries", "bf"}

func (i *Import) takeShape(found *source.Description, follow *v1.Follow) {
	members, keys := 1, int64(0)
	for _, primary := range found.Primaries {
		members, keys = max(members, 1+len(primary.Replicas)), keys+primary.Keys
		if primary.Moving {
			i.note("%s is moving slots, and the copy begins only when that has ended", primary.Address)
		}
	}
	shape := fmt.Sprintf("%d servers", members)
	switch {
	case found.Primaries[0].Shard.Clustered():
		i.Kind, i.Spec["shards"], i.Spec["membersPerShard"] = ClusterDriver.Kind, len(found.Primaries), min(members, 6)
		shape = fmt.Sprintf("%d shards of up to %s", len(found.Primaries), shape)
	case follow.SentinelMasterName != "":
		i.Spec["members"], i.Spec["sentinel"] = min(members, 16), struct{}{}
		i.note("the new Sentinels start at the cut-over, and call the primary by the new cluster's name, not %q", follow.SentinelMasterName)
	default:
		i.Spec["members"] = min(members, 16)
	}
	i.Summary = fmt.Sprintf("%s, %s, %d keys", found.Primaries[0].Software, shape, keys)
}

// takeSizes leaves the data room to double, unless the source has a limit.
func (i *Import) takeSizes(found *source.Description) {
	var room, held int64
	for _, primary := range found.Primaries {
		room, held = max(room, primary.Dataset, cmp.Or(primary.MaxMemory, 2*primary.Dataset)), held+primary.Dataset
	}
	i.Summary += " in " + lifecycle.Size(held)
	if limit := node.LimitFor(room); limit > serverMemory.Default {
		i.Spec["resources"] = map[string]any{"limits": map[string]string{"memory": strconv.FormatInt(limit>>20, 10) + "Mi"}}
		i.Spec["storage"] = map[string]string{"size": strconv.FormatInt(node.MaxMemory(limit)*diskPerByte>>30+1, 10) + "Gi"}
	}
	if found.Primaries[0].MaxMemory == 0 {
		i.note("the source has no maxmemory. The new servers refuse writes or evict at %s each; raise resources.limits.memory for more",
			lifecycle.Size(node.MaxMemory(max(node.LimitFor(room), serverMemory.Default))))
	}
}

func (i *Import) takeConfig(found *source.Description) {
	config := map[string]string{}
	for name, byDefault := range carried {
		if value, known := found.Config[name]; known && value != byDefault {
			config[name] = value
		}
	}
	if i.Kind == ClusterDriver.Kind {
		delete(config, "databases") // A cluster's server sets it to 1 by itself.
	}
	if len(config) > 0 {
		i.Spec["config"] = config
	}
	if needed := node.ReplicasNeeded(found.Config); needed > 0 {
		i.note("the source has min-replicas-to-write %d, which is left out. Put it in config to keep it", needed)
	}
	if found.Config["appendonly"] == "no" {
		i.note(`the source has no append-only file, and the new servers have one. Set config.appendonly to "no" to do without`)
	}
	i.note("settings that only tune the server take their defaults")
}

func (i *Import) takeLogins(found *source.Description, follow *v1.Follow) {
	switch {
	case follow.SecretName == "":
		i.note("the source needs no password, and the new cluster does: clients find it in the binding Secret. Set auth.disabled to do without")
	case cmp.Or(follow.User, logins.DefaultUser) == logins.DefaultUser:
		i.Spec["auth"] = v1.Auth{SecretName: follow.SecretName, Key: follow.Key}
		i.note("clients keep the password in Secret %s. If that belongs to a Helm release, and would go with it, name a copy", follow.SecretName)
	default:
		i.note("the user default gets a new password, in the binding Secret. Set auth.secretName to keep the old one")
	}
	for _, name := range slices.Sorted(maps.Keys(found.Users)) {
		if name != logins.DefaultUser {
			i.note("the user %s is not copied, since only the hash of its password is known. Add it to users, with a secretName and the rules %q", name, found.Users[name])
		}
	}
	if follow.TLS != nil {
		i.Spec["tls"] = map[string]bool{"enabled": true}
		i.note("the new cluster has an authority of its own, in the binding Secret. Set tls.secretName to bring yours")
	}
}
