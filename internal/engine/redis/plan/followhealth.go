package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// maxCutOverLag, in bytes, is what a member can catch up on while the source's writers wait.
const maxCutOverLag = 8 << 20

// upstream is empty unless the member has looked at the source that the spec names now.
func (c *Cluster) upstream(m *member) node.Upstream {
	if m == nil || m.seen == nil || !c.snapshot.SeesSource(m.seen.Upstream.Sight) {
		return node.Upstream{}
	}
	return m.seen.Upstream
}

// holdsSource reports whether the server has a copy to read from. A crash before that was written down leaves only the note of it.
func (m *member) holdsSource() bool {
	if !m.up() || !node.IsStandIn(m.self.Follows) || m.seen.Copy.History == "" {
		return false
	}
	return m.seen.Copy.Live || m.seen.Copy.Kept != node.KeptSome || m.seen.Server.Keys > 0
}

// drains reports whether the member has every write that the source took before this cluster's fence.
func (c *Cluster) drains(m *member) bool {
	following := c.snapshot.Record.Following
	return following != nil && following.Fence != 0 && m.holdsSource() && m.seen.Copy.Live && c.upstream(m).Drained == following.Fence
}

// refusalOf is known before any server has started, so the spec can still take any version.
func (c *Cluster) refusalOf(seen node.Upstream) string {
	if seen.Software.Version == "" {
		return ""
	}
	wanted := c.snapshot.Desired.Groups[0].Pod.Release
	return node.Software{Valkey: wanted.Distribution == string(v1.DistributionValkey), Version: wanted.Version}.CannotCopy(seen.Software)
}

// faultOf is why the member does not follow the source, if its agent knows of a cause.
func (c *Cluster) faultOf(m *member) *lifecycle.Finding {
	return lifecycle.SourceFault(c.upstream(m).Sight, c.refusalOf(c.upstream(m)))
}

// cutOff is the fault of the shard's heir. Any member that follows would be the heir, unless one has stopped.
func (c *Cluster) cutOff(s *shard) *lifecycle.Finding { return c.faultOf(c.byName[s.Heir]) }

// chooseHeir keeps the last one unless another is better, since clients are connected to it.
func (c *Cluster) chooseHeir(s *shard) {
	rank := func(m *member) int {
		seen := c.upstream(m)
		return slices.Index([]bool{
			m.holdsSource() && seen.Stopped != "", // The others may have copied a source that has lost its data.
			m.holdsSource() && m.Staying() && seen.InStep && !c.snapshot.Leaving(m.Member) && !m.losesVolume(),
			m.holdsSource() && m.Staying() && seen.InStep,
			m.holdsSource() && c.faultOf(m) == nil,
			m.holdsSource(),
			c.faultOf(m) != nil,
			true,
		}, true)
	}
	heir := c.byName[s.Heir]
	for _, m := range s.members {
		fresher := heir.holdsSource() && m.holdsSource() && !c.upstream(heir).InStep && m.holdsMoreThan(heir)
		if !slices.Contains(s.members, heir) || rank(m) < rank(heir) || rank(m) == rank(heir) && fresher {
			heir = m
		}
	}
	s.Heir = heir.Name
}

// holdsMoreThan allows for a crash, after which a note claims more than the disk has kept.
func (m *member) holdsMoreThan(other *member) bool {
	own, theirs := m.seen.Copy, other.seen.Copy
	return own.Supersedes(theirs) || own.FresherThan(theirs) && !theirs.Supersedes(own)
}

func (c *Cluster) assessFollowing() *lifecycle.Health {
	health := &lifecycle.Health{Members: map[string]lifecycle.MemberHealth{}, Follow: &lifecycle.FollowHealth{}}
	for _, m := range c.members {
		member := c.healthOf(m)
		if m.shard.primary == nil {
			member.Unready = c.whyNotFollowing(m)
		}
		member.TLS = c.tlsOf(m, member.Unready == nil)
		health.Members[m.Name] = member
	}
	for _, s := range c.shards {
		c.chooseHeir(s)
	}
	if slices.ContainsFunc(c.mirrors(), func(s *shard) bool { return c.hasFenceToLift(s) && c.cutOff(s) == nil }) {
		health.InUse = lifecycle.Findingf(v1.ReasonStopping, "the cluster stops once it has lifted its fence from the source")
	}
	switch lacking := slices.IndexFunc(c.mirrors(), func(s *shard) bool { return !c.byName[s.Heir].holdsSource() }); {
	case c.opens():
		health.Outage = lifecycle.Findingf(v1.ReasonCuttingOver, "opening the cluster for writes")
	case c.snapshot.Record.Following == nil || len(c.mirrors()) < c.goal():
		health.Outage = lifecycle.Findingf(v1.ReasonCopying, "the copy of the source has not begun yet")
	case lacking >= 0:
		health.Outage = lifecycle.Findingf(v1.ReasonCopying, "%s has no copy of the source that can be read yet", c.mirrors()[lacking].title)
	}
	c.assessCutOver(health.Follow)
	return health
}

func (c *Cluster) whyNotFollowing(m *member) *lifecycle.Finding {
	fault := c.faultOf(m)
	switch {
	case fault != nil && fault.Reason == v1.ReasonFollowingStopped:
		return fault
	case fault != nil && m.seen.Copy.History == "":
		return lifecycle.Findingf(v1.ReasonStarting, "it has no copy of the source")
	case !m.up() || m.seen.Server.DiskError || m.unsound() || !m.seen.Server.ClusterOK:
		return m.whyUnready()
	case !m.holdsSource():
		return lifecycle.Findingf(v1.ReasonCopying, "copying the source")
	}
	return nil
}

func (c *Cluster) assessCutOver(health *lifecycle.FollowHealth) {
	const notBegun = "the copy has not begun"
	if len(c.mirrors()) < c.goal() {
		health.Wait, health.Undrained = notBegun, notBegun
		return
	}
	var lag int64
	var copies, reached []string
	inStep := true
	health.FenceLasts = true
	for _, s := range c.mirrors() {
		heir := c.byName[s.Heir]
		seen := c.upstream(heir)
		lag, inStep = lag+seen.Lag, inStep && seen.InStep
		health.Wait, health.Unfenceable = cmp.Or(health.Wait, c.whyNotFence(heir)), cmp.Or(health.Unfenceable, seen.Unfenceable)
		health.FenceLasts = health.FenceLasts && slices.ContainsFunc(s.members, func(m *member) bool { return c.upstream(m).FenceLasts })
		if fault := c.cutOff(s); fault != nil {
			health.CutOff = cmp.Or(health.CutOff, heir.Name+" says: "+fault.Message)
		} else if !c.drains(heir) {
			health.Undrained = cmp.Or(health.Undrained, "waiting until the source is fenced, and "+heir.Name+" has its last writes")
		}
		if heir.holdsSource() || s.primary != nil {
			copies = append(copies, heir.describeCopy(c.cutOff(s) != nil))
		}
		if heir.holdsSource() && !seen.InStep {
			reached = append(reached, heir.reached())
		}
	}
	if inStep {
		health.LagBytes = &lag
	}
	if health.Reached = strings.Join(reached, "; "); len(copies) == c.goal() {
		health.Copies = copies
	}
	if health.Wait == "" && !c.agreed() {
		health.Wait = "the members are still meeting"
	}
}

func (c *Cluster) whyNotFence(heir *member) string {
	switch seen := c.upstream(heir); {
	case !heir.holdsSource() || !seen.InStep || !heir.Staying():
		return heir.Name + " is still copying"
	case seen.Lag > maxCutOverLag:
		return heir.Name + " is " + lifecycle.Size(seen.Lag) + " behind"
	case heir.seen.Server.Rewriting && heir.seen.Copy.Kept == node.KeptSome: // A crash would lose all of it.
		return heir.Name + " is still writing its copy to disk"
	}
	return ""
}

// describeCopy goes into the token, which must not come to stand for a staler copy.
func (m *member) describeCopy(cutOff bool) string {
	switch {
	case m.seen == nil:
		return ""
	case cutOff:
		return fmt.Sprint(m.seen.Copy.History, m.seen.Copy.Offset, m.seen.Copy.Live || m.seen.Copy.Kept == node.KeptAll)
	}
	return m.seen.Copy.History
}

func (m *member) reached() string {
	copied := m.seen.Copy
	text := fmt.Sprintf("%s has %d keys, and last heard from the source at %s, at offset %d of replication ID %s",
		m.Name, m.seen.Server.Keys, time.UnixMilli(copied.NotedAt).UTC().Format(time.RFC3339), copied.Offset, copied.History)
	if !copied.Live && copied.Kept != node.KeptAll {
		text += " (it has crashed since, and may have lost the end of that)"
	}
	return text
}

// reportFollowing names what a member that can be read from still lacks.
func (c *Cluster) reportFollowing(plan *lifecycle.Plan) {
	for _, m := range c.members {
		switch seen, fault := c.upstream(m), c.faultOf(m); {
		case m.shard.primary != nil || seen.Stopped != "":
		case fault != nil:
			plan.Add(fault)
		case m.holdsSource() && !seen.InStep:
			plan.Report(v1.ReasonCopying, "%s is catching up with the source", m.Name)
		}
	}
	for _, s := range c.mirrors() {
		if c.hasFenceToLift(s) {
			plan.Report(v1.ReasonCuttingOver, "a cut-over was called off, and the source may refuse writes until %s has lifted the fence", s.Heir)
		}
	}
}

func (c *Cluster) hasFenceToLift(s *shard) bool {
	following := c.snapshot.Record.Following
	if following == nil || following.Stage != lifecycle.StageFollowing || following.Lift == 0 {
		return false
	}
	return !slices.ContainsFunc(s.members, func(m *member) bool { return c.upstream(m).Lifted == following.Lift })
}
