package plan

import (
	"cmp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// Unsharded is the reading of a Redis: one shard, the Service that leads to its primary, and its Sentinels. It implements lifecycle.Engine.
type Unsharded struct {
	*Cluster
	whole *lifecycle.Snapshot
	// sentinels leaves out the retired ones.
	sentinels []*member
}

// ReadUnsharded is Read for a Redis.
func ReadUnsharded(whole *lifecycle.Snapshot, wish Wish, seen map[string]*Observed) (*Unsharded, error) {
	data := *whole
	data.Desired.Groups = whole.Desired.Groups[:1]
	data.Record.Groups = slices.DeleteFunc(slices.Clone(whole.Record.Groups), func(g lifecycle.Group) bool { return g.Name != node.DataGroup })
	data.Members = slices.DeleteFunc(slices.Clone(whole.Members), isSentinel)
	wish.Unsharded = true
	cluster, err := Read(&data, wish, seen)
	if err != nil {
		return nil, err
	}
	u := &Unsharded{Cluster: cluster, whole: whole}
	for _, m := range whole.Members {
		if isSentinel(m) && !whole.Retired(m) {
			sentinel := &member{Member: m, seen: seen[m.Name]}
			if sentinel.seen != nil {
				sentinel.id = sentinel.seen.ID
			}
			u.sentinels = append(u.sentinels, sentinel)
		}
	}
	for _, m := range u.sentinels {
		u.health.Members[m.Name] = u.sentinelHealth(m)
	}
	if u.health.Outage == nil {
		u.health.Outage = u.detour()
	}
	cluster.revise = u.reviseSettings
	return u, nil
}

func isSentinel(m *lifecycle.Member) bool { return m.Group == node.SentinelGroup }

// PrimaryOf names the pod that the record has as the primary of a Redis, or as its heir, or none.
func PrimaryOf(record *lifecycle.Record) string {
	var recorded memory
	if lifecycle.Recall(record, &recorded) != nil || recorded.Shards[node.DataGroup] == nil {
		return ""
	}
	for name, known := range recorded.Shards[node.DataGroup].Nodes {
		if known.ID != "" && known.ID == recorded.Shards[node.DataGroup].Primary {
			return name
		}
	}
	return recorded.Shards[node.DataGroup].Heir
}

// primary is nil while there is none.
func (u *Unsharded) primary() *member {
	if len(u.shards) == 0 {
		return nil
	}
	return u.shards[0].primary
}

// Primary names the pod that takes writes, or none.
func (u *Unsharded) Primary() string {
	if !u.primary().serves() {
		return ""
	}
	return u.primary().Name
}

// Members counts those that hold data, whatever their state.
func (u *Unsharded) Members() int { return len(u.members) }

// detour is for a primary that serves, and says why clients do not reach it.
func (u *Unsharded) detour() *lifecycle.Finding {
	if front := cmp.Or(u.primary(), u.byName[u.shards[0].Heir]); u.wish.Front != front.Name || !front.Pod.Ready {
		return lifecycle.Findingf(v1.ReasonNotServing, "the Service does not lead to the primary %s yet", front.Name)
	}
	return nil
}

// Sustain also lets a former primary stop passing clients on.
func (u *Unsharded) Sustain(plan *lifecycle.Plan) {
	u.Cluster.Sustain(plan)
	for _, m := range u.members {
		if m.seen == nil || !m.seen.Relays {
			continue
		}
		plan.Report(v1.ReasonConfiguring, "%s passes clients on to the primary until the Service has moved", m.Name)
		if !m.seen.Rerouted && u.primary().serves() && u.detour() == nil {
			about := lifecycle.About{Reason: "Rerouted", Message: "telling " + m.Name + " that the Service has moved", Routine: true}
			plan.Do(lifecycle.Tell(m.Target(), node.Rerouted, protocol.Nothing{}, about))
		}
	}
}

// Converge sees to the members, and then to the Sentinels.
func (u *Unsharded) Converge(plan *lifecycle.Plan) {
	u.Cluster.Converge(plan)
	for _, m := range u.sentinels {
		u.configureOne(plan, m, u.sentinelSettings)
		if m.seen != nil && m.Staying() {
			u.acquaint(plan, m)
		}
	}
	u.forgetSentinels(plan)
}

// Expendable always holds for a Sentinel, which has no data.
func (u *Unsharded) Expendable(m *lifecycle.Member) proof.Proof {
	return proof.Empty(m.Name, proof.Look{Taken: isSentinel(m)}).Or(u.Cluster.Expendable(m))
}

// MayRetire lets a Sentinel go once no member counts on its vote.
func (u *Unsharded) MayRetire(leaving *lifecycle.Member) lifecycle.Verdict {
	if !isSentinel(leaving) {
		return u.Cluster.MayRetire(leaving)
	}
	for _, m := range u.members {
		if m.sentinels() > leaving.Ordinal {
			return wait("%s still counts on it", m.Name)
		}
	}
	return lifecycle.Verdict{}
}

// MayStop lets one Sentinel restart at a time.
func (u *Unsharded) MayStop(m *lifecycle.Member, stopping []*lifecycle.Member) lifecycle.Verdict {
	if !isSentinel(m) {
		return u.Cluster.MayStop(m, stopping)
	}
	for _, other := range u.sentinels {
		if other.Member != m && u.health.Members[m.Name].Unready == nil && !u.whole.Leaving(other.Member) && (!other.watches() || !other.Staying()) {
			return wait("%s is not ready", other.Name)
		}
	}
	return lifecycle.Verdict{}
}
