package plan

import (
	"fmt"
	"slices"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/proof"
)

// A damaged member does not start, and counts as one that has lost its volume: a replica with a whole copy takes over.
// Only once that one serves are the damaged files set aside. If no copy is whole, a person decides.

func (m *member) damaged() bool { return m != nil && m.Damaged() }

// accountedFor reports whether it is known what the member could contribute.
func (m *member) accountedFor() bool { return m.up() || m.damaged() }

// bestDamaged returns the copy to salvage, if the shard has no whole one.
func (c *Cluster) bestDamaged(s *shard) (best *member) {
	useless := func(m *member) bool { return m.damaged() || m.up() && !c.mayInherit(m, true) }
	if !c.snapshot.Record.Bootstrapped || !s.all(useless) || c.drained(s) {
		return nil
	}
	for _, m := range s.members {
		if m.damaged() && (best == nil || m.salvagesMoreThan(best)) {
			best = m
		}
	}
	return best
}

// salvagesMoreThan takes a byte of the log for a byte of the replication stream.
func (m *member) salvagesMoreThan(other *member) bool {
	reach := func(m *member) node.Copy {
		var copied node.Copy
		if m.seen != nil {
			copied = m.seen.Copy
		}
		copied.Offset -= m.Agent.Damage.Lost
		return copied
	}
	return reach(m).FresherThan(reach(other))
}

// damageLoss is about one shard at a time, since each has its own copies to choose from.
func (c *Cluster) damageLoss() *lifecycle.Loss {
	for _, s := range c.shards {
		best := c.bestDamaged(s)
		if best == nil {
			continue
		}
		damage, earlier := best.Agent.Damage, strconv.FormatInt(best.Agent.Damage.Aside, 10)
		return &lifecycle.Loss{
			Token: lifecycle.Token(c.snapshot.Volume(best.Member), damage.What, earlier), Groups: []string{s.name},
			What: fmt.Sprintf("every copy of %s is damaged or gone. The best is that of %s, where %s. Accepting the loss salvages all of it but about %s, "+
				"may leave garbled values, and keeps the damaged files", c.word(s.name, "the data"), best.Name, damage.What, lifecycle.Size(damage.Lost)),
		}
	}
	return nil
}

func (c *Cluster) mend(plan *lifecycle.Plan) {
	for _, s := range c.shards {
		if loss, best := c.health.Loss, c.bestDamaged(s); best != nil && loss != nil && slices.Contains(loss.Groups, s.name) {
			plan.Salvage(best.Member, c.snapshot.Consent(loss, best.Name))
		}
	}
	for _, m := range c.members {
		if m.damaged() {
			// The files stay on its volume, so a primary will do that is itself to go once this member has copied it.
			plan.SetAside(m.Member, c.Expendable(m.Member).Or(proof.Served(m.Name, m.shard.servers())))
		} else if m.unsound() {
			plan.Report(v1.ReasonRecovering, "%s writes its files anew, since %s", m.Name, m.seen.Unsound)
		}
	}
}

// unsound reports whether the server runs, and could not start from its files.
func (m *member) unsound() bool { return m != nil && m.seen != nil && m.seen.Unsound != "" }
