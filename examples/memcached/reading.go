package memcached

import (
	"maps"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/examples/memcached/server"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// reading answers the shared planner from one snapshot.
type reading struct {
	snapshot *lifecycle.Snapshot
	// options are the spec's.
	options map[string]string
	// facts has no entry for a silent agent.
	facts map[string]*server.Facts
}

func (r *reading) serves(m *lifecycle.Member) bool {
	facts := r.facts[m.Name]
	return facts != nil && facts.Silence == ""
}

// told reports whether the member's agent has the spec's options.
func (r *reading) told(m *lifecycle.Member) bool {
	facts := r.facts[m.Name]
	return facts != nil && facts.Settings != nil && maps.Equal(facts.Settings.Options, r.options)
}

// rejection is any server's complaint about the spec's options.
func (r *reading) rejection() string {
	for _, m := range r.snapshot.Members {
		if r.told(m) && r.facts[m.Name].Rejected != "" {
			return r.facts[m.Name].Rejected
		}
	}
	return ""
}

// Health counts the cache as available while any member serves, since the keys of the others are only misses.
func (r *reading) Health() *lifecycle.Health {
	health := &lifecycle.Health{Members: map[string]lifecycle.MemberHealth{}}
	if !slices.ContainsFunc(r.snapshot.Members, r.serves) {
		health.Outage = lifecycle.Findingf(v1.ReasonNotServing, "no member serves")
	}
	for _, m := range r.snapshot.Members {
		health.Members[m.Name] = r.healthOf(m)
	}
	return health
}

func (r *reading) healthOf(m *lifecycle.Member) lifecycle.MemberHealth {
	facts := r.facts[m.Name]
	switch {
	case facts == nil:
		return lifecycle.MemberHealth{Unready: lifecycle.Findingf(v1.ReasonMemberNotReady, "%s", m.Silence)}
	case facts.Silence != "":
		return lifecycle.MemberHealth{Unready: lifecycle.Findingf(v1.ReasonMemberNotReady, "%s", facts.Silence), Down: facts.Down}
	}
	return lifecycle.MemberHealth{
		Release:      lifecycle.Release{Distribution: distribution, Version: facts.Version},
		NeedsRestart: r.told(m) && r.RestartsFor(m),
	}
}

// Sustain has nothing to do, since no member depends on another or on the operator.
func (*reading) Sustain(*lifecycle.Plan) {}

func (r *reading) Converge(plan *lifecycle.Plan) {
	for _, m := range r.snapshot.Members {
		if r.serves(m) {
			plan.Record.Bootstrapped = true
		}
		if r.facts[m.Name] != nil && m.Staying() && !r.told(m) {
			settings := server.Settings{Options: r.options}
			plan.Do(lifecycle.Tell(m.Target(), server.Configure, settings, lifecycle.AboutConfigure(m.Name, "options")))
		}
	}
	if complaint := r.rejection(); complaint != "" {
		plan.RejectConfig(complaint)
	}
}

// MayStop lets one member's keys be missed at a time.
func (r *reading) MayStop(m *lifecycle.Member, stopping []*lifecycle.Member) lifecycle.Verdict {
	if !r.serves(m) {
		return lifecycle.Verdict{}
	}
	for _, other := range r.snapshot.Members {
		// A pod that an earlier pass deleted may still serve, and is not among stopping.
		away := !r.serves(other) || !other.Staying() || slices.Contains(stopping, other)
		if away && other != m && !r.snapshot.Leaving(other) {
			return lifecycle.Waitf("%s must serve first", other.Name)
		}
	}
	return lifecycle.Verdict{}
}

func (*reading) MayRetire(*lifecycle.Member) lifecycle.Verdict { return lifecycle.Verdict{} }

func (*reading) HandOver(*lifecycle.Member, func(*lifecycle.Member) bool) lifecycle.Verdict {
	return lifecycle.Verdict{Never: "Memcached has no leaders"}
}

// Expendable holds even for a silent member, since no server ever writes to its volume.
func (*reading) Expendable(m *lifecycle.Member) proof.Proof {
	return proof.Empty(m.Name, proof.Look{Taken: true})
}

func (*reading) Detail(*lifecycle.Member) lifecycle.Detail { return lifecycle.Detail{} }

func (r *reading) Foresee() (first, last []lifecycle.About) {
	if slices.ContainsFunc(r.snapshot.Members, func(m *lifecycle.Member) bool { return r.serves(m) && !r.told(m) }) {
		first = append(first, lifecycle.AboutNewConfig("options"))
	}
	return first, nil
}

// RestartsFor spares the other members' caches once one server has rejected the options.
func (r *reading) RestartsFor(m *lifecycle.Member) bool {
	return r.serves(m) && !maps.Equal(r.facts[m.Name].Options, r.options) && r.rejection() == ""
}

func (*reading) Downtime(m *lifecycle.Member) string { return m.Name + " loses all that it has cached" }

func (r *reading) Status(cluster v1.Cluster) {
	cluster.CommonStatus().Replicas = int32(r.snapshot.Record.Group(group).Members)
}
