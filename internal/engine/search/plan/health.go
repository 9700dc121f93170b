package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// The roles in status.
const (
	RoleMaster       = "master"
	RoleEligible     = "master-eligible"
	RoleData         = "data"
	RoleCoordinating = "coordinating"
)

// Health says how the cluster and each member is.
func (c *Cluster) Health() *lifecycle.Health { return c.health }

func (c *Cluster) assess() *lifecycle.Health {
	health := &lifecycle.Health{
		Members: make(map[string]lifecycle.MemberHealth, len(c.members)), Outage: c.outage(), Loss: cmp.Or(c.quorumLoss(), c.shardLoss()),
		Delicate: map[string]bool{}, KeepsRelease: map[string]bool{},
	}
	// Budgets are by node set, but shards and votes cross them.
	thin := c.master != nil && c.firstThin() != nil
	masterAway := len(c.where(func(m *member) bool { return m.roles.Master() && !m.steady() })) > 0
	for group, roles := range c.memory.Roles {
		health.Delicate[group] = c.master != nil && (roles.Data() && thin || roles.Master() && masterAway)
		health.KeepsRelease[group] = c.upgradesFirst(group) != nil
	}
	for group := range c.wish.Launches { // One that is new has no members yet.
		health.KeepsRelease[group] = c.upgradesFirst(group) != nil
	}
	for _, m := range c.members {
		member := lifecycle.MemberHealth{Role: c.roleOf(m), Leader: m == c.master, Tier: m.roles.Tier(), Unready: c.whyUnready(m)}
		member.Volatile = m.roles.Data() && c.snapshot.Ephemeral(m.Group)
		member.Sole = m.roles.Master() && c.wanted(node.Roles.Master) < 3 || m.roles.Indexes() && c.wanted(node.Roles.Indexes) == 1
		if m.seen != nil {
			member.Down = !m.seen.Running
			outdated := m.seen.NeedsRestart || m.seen.Running && c.lacksFeatures(m) && m.Claim != nil
			member.NeedsRestart = outdated && !c.leaving(m) && !c.configRejected(m.Group) && m.seen.Settings.Equal(c.settings(m).Launch)
		}
		if m.seen != nil && m.seen.Version != "" {
			member.Release = lifecycle.Release{Distribution: c.wish.Distribution, Version: m.seen.Version}
		}
		health.Members[m.Name] = member
	}
	return health
}

func (c *Cluster) roleOf(m *member) string {
	switch {
	case !m.joined:
		return ""
	case m == c.master:
		return RoleMaster
	case m.roles.Master():
		return RoleEligible
	case m.roles.Data():
		return RoleData
	}
	return RoleCoordinating
}

func (c *Cluster) whyUnready(m *member) *lifecycle.Finding {
	switch {
	case m.seen == nil:
		return lifecycle.Unreadyf("its state is unknown")
	case m.seen.Settings == nil:
		return lifecycle.Findingf(v1.ReasonStarting, "waiting for its settings")
	case m.seen.LacksSecurity && c.wish.Secure:
		return lifecycle.Findingf(v1.ReasonSecurityMissing, "its image lacks the security plugin, so it is not started. "+
			"Use an image that has it, or set auth.disabled to run with no password and no TLS")
	case m.seen.Silence != "":
		return lifecycle.Unreadyf("%s", m.seen.Silence)
	case m.holdsState() && m.seen.Identity.Era == c.memory.Era && m.seen.Identity.ClusterUUID != c.memory.ClusterUUID:
		return lifecycle.Findingf(v1.ReasonForeignData, "its volume is of the cluster with UUID %s; discard it with an Operation of type ReplaceMember", m.seen.Identity.ClusterUUID)
	case !m.joined:
		return lifecycle.Findingf(v1.ReasonJoining, "it has not joined a master")
	case m.seen.AwaitsSecurity:
		return lifecycle.Findingf(v1.ReasonStarting, "it has not loaded the security index")
	case m.seen.Certificate.Expired(c.snapshot.Now) || m.seen.GivenCertificate.Expired(c.snapshot.Now):
		return lifecycle.Unreadyf("its certificate has expired")
	}
	return nil
}

func (c *Cluster) outage() *lifecycle.Finding {
	switch {
	case c.memory.ClusterUUID == "" && (!c.snapshot.Record.Bootstrapped || c.memory.Founder != nil):
		return lifecycle.Findingf(v1.ReasonForming, "the cluster has not formed yet")
	case c.master == nil:
		masters := c.where(func(m *member) bool { return m.roles.Master() })
		running := c.where(func(m *member) bool { return m.roles.Master() && m.seen != nil && m.seen.Silence == "" })
		return lifecycle.Findingf(v1.ReasonNoQuorum, "no master is elected; %d of the %d master-eligible nodes answer", len(running), len(masters))
	case !c.keepsQuorum(c.master, (*member).present) && len(c.view.Voters) > 0:
		return lifecycle.Findingf(v1.ReasonNoQuorum, "%s is master, but no majority of the voters is seen to follow it", c.master.Name)
	case len(c.where(func(m *member) bool { return m.roles.Indexes() && m.joined })) == 0:
		return lifecycle.Findingf(v1.ReasonNotServing, "no data node has joined")
	case len(c.where(func(m *member) bool { return m.roles.TakesClients() && c.whyUnready(m) == nil })) == 0:
		first := c.where(func(m *member) bool { return m.roles.Indexes() && m.joined })[0]
		return lifecycle.Findingf(v1.ReasonNotServing, "no node takes clients; %s: %s", first.Name, c.whyUnready(first).Message)
	}
	for _, shard := range c.view.Shards {
		if c.count(shard.Started, (*member).present) == 0 && (!shard.New || c.view.Health == "red" && len(shard.Arriving) == 0) {
			return lifecycle.Findingf(v1.ReasonNotServing, "the cluster is red: %s has no copy that serves", shard.Shard)
		}
	}
	if c.view.Health == "red" {
		return lifecycle.Findingf(v1.ReasonNotServing, "the cluster is red")
	}
	if c.view.Idle != nil {
		return lifecycle.Findingf(v1.ReasonNotServing, "the primary of %s was promoted with no new term, and takes no writes until it has started again", c.view.Idle)
	}
	return c.stall()
}

// partingTime is how long a node that stops in order may still be in the master's view.
const partingTime = 3 * time.Second

// stall finds a silent node that the master still counts in. A write waits for every started copy of its shard.
func (c *Cluster) stall() *lifecycle.Finding {
	for _, m := range c.members {
		if silent := m.seen == nil || m.seen.Silence != ""; !silent || !m.listed || m.UnreadyFor < partingTime {
			continue
		}
		for _, shard := range c.view.Shards {
			if slices.Contains(shard.Started, m.Name) {
				return lifecycle.Findingf(v1.ReasonNotServing, "writes to %s wait for %s, which does not answer, until the master drops it", shard.Shard, m.Name)
			}
		}
	}
	return nil
}

// firstThin returns a shard that has fewer copies than the spec has room for. One that is just being created does not count.
func (c *Cluster) firstThin() *node.Placement {
	at := slices.IndexFunc(c.view.Shards, func(shard node.Placement) bool {
		return !shard.New && c.count(shard.Started, (*member).present) < c.room(shard)
	})
	if at < 0 {
		return nil
	}
	return &c.view.Shards[at]
}

func (c *Cluster) explainShards(plan *lifecycle.Plan) {
	if thin := c.firstThin(); thin != nil {
		lack := fmt.Sprintf("%s has %d of its %d copies", thin.Shard, c.count(thin.Started, (*member).present), thin.Copies)
		plan.Report(v1.ReasonRecovering, "%s", strings.TrimSuffix(lack+"; "+thin.Obstacle, "; "))
	}
	if at := slices.IndexFunc(c.view.Shards, c.hasNoRoom); at >= 0 {
		shard := c.view.Shards[at]
		plan.Advise(v1.AdviceNoRoomForReplica, "%s has %d of its %d copies, since no node may take more: %s", shard.Shard, len(shard.Started), shard.Copies, shard.NoRoom)
	}
	voting := c.where(func(m *member) bool { return m.joined && slices.Contains(c.view.Voters, m.id) })
	if masters := c.wanted(node.Roles.Master); len(voting) < masters-1+masters%2 && c.mastersComplete() {
		plan.Report(v1.ReasonJoining, "only %d of the %d masters vote", len(voting), masters)
	}
}
