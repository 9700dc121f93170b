package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// peers are the members that glusterd is to know. New ones count only once all of them run, so a growth that cannot be scheduled changes nothing.
func (p *Pool) peers() []*member {
	size := p.memory.Size
	wanted := p.members[:min(len(p.members), p.snapshot.Desired.Group(Group).Members)]
	if len(wanted) > size && all(wanted[size:], func(m *member) bool { return m.seen != nil }) {
		return wanted
	}
	return p.members[:min(len(p.members), size)]
}

// configure needs no probe: every agent writes its peers into glusterd's store, which also lets a blank one back in.
func (p *Pool) configure(plan *lifecycle.Plan) {
	peers := p.peers()
	settings := brick.Settings{Members: len(peers), OpVersion: p.opVersion(), TLS: p.secured()}
	if settings.OpVersion == 0 {
		return
	}
	for _, m := range peers {
		if m.seen != nil && m.Staying() && !m.seen.Settings.Fulfil(settings) {
			plan.Do(configure(m, settings))
			plan.Report(v1.ReasonConfiguring, "telling members who their peers are")
		}
	}
}

// opVersion is that of the pool, which no upgrade raises. For a new pool it is that of the oldest server. It is 0 while unknown.
func (p *Pool) opVersion() int {
	const perMajor = 10000
	var stored, oldest int
	for _, m := range p.peers() {
		if m.seen != nil {
			digits, _, _ := strings.Cut(m.seen.Version, ".")
			major, _ := strconv.Atoi(digits)
			stored, oldest = max(stored, m.seen.OpVersion), min(cmp.Or(oldest, major*perMajor), major*perMajor)
		}
	}
	if stored == 0 && !all(p.peers(), func(m *member) bool { return m.seen != nil }) {
		return 0
	}
	return cmp.Or(stored, oldest)
}

// watchPeers holds for trouble between the glusterds. It stops no client, so it makes no member unready.
func (p *Pool) watchPeers(plan *lifecycle.Plan) {
	peers := p.peers()
	for _, m := range peers {
		if m.seen == nil || m.seen.Settings == nil || !m.Staying() {
			continue
		}
		apart := those(peers, func(other *member) bool {
			return other != m && other.managed() && !slices.Contains(m.seen.Connected, other.Name)
		})
		switch {
		case m.seen.Silence != "":
			plan.Report(v1.ReasonMemberNotReady, "%s: %s", m.Name, m.seen.Silence)
		case p.volume != nil && m.stamp() != p.volume.Stamp, p.volume != nil && len(m.seen.Rejected) > 0:
			plan.Report(v1.ReasonJoining, "%s does not agree with its peers on the volume's definition yet", m.Name)
			plan.Do(resync(m, p.volume.Stamp))
		case len(apart) > 0:
			plan.Report(v1.ReasonJoining, "%s is not connected to %s; if this lasts, check that they reach each other on ports %d and 7380",
				m.Name, apart[0].Name, brick.ManagementPort)
		}
	}
}

// inStep reports whether the member would take part in a change that via makes.
func (p *Pool) inStep(via, m *member) bool {
	return m.managed() && m.stamp() == p.stamp() && m.seen.Settings.Fulfil(brick.Settings{Members: len(p.peers()), TLS: p.secured()}) &&
		(m == via || slices.Contains(via.seen.Connected, m.Name) && slices.Contains(m.seen.Connected, via.Name))
}

func (p *Pool) stamp() brick.Stamp {
	if p.volume == nil {
		return brick.Stamp{}
	}
	return p.volume.Stamp
}

// change is an order, and whom it takes.
type change struct {
	brick.Order
	reason string
	// via are those who may give it, and needs those who must take part. Both are all peers when nil.
	via, needs []*member
	// commit writes down what must be known should the order take effect.
	commit func()
}

// order gives the first change of a pass that can be made, and holds for every one.
func (p *Pool) order(plan *lifecycle.Plan, c *change) {
	c.Version = p.stamp().Version
	via := p.coordinator(c)
	var failed *brick.Failure
	if via != nil && via.seen.Failed != nil && via.seen.Failed.Order.Equal(c.Order) {
		failed = via.seen.Failed
	}
	switch {
	case via == nil:
		plan.Report(v1.ReasonJoining, "%s waits for members to connect", c.Order)
	case failed == nil:
		plan.Report(c.reason, "%s", c.Order)
	case failed.Rejected:
		plan.RejectConfig(failed.Cause)
	default:
		plan.Report(v1.ReasonStepFailed, "%s: %s", c.Order, failed.Cause)
	}
	if via == nil || p.changing {
		return
	}
	if c.commit != nil {
		c.commit()
	}
	plan.Do(administer(via, c.Order, failed != nil))
	// An order that keeps failing must not block another, or a restart, which may be its cure.
	p.changing = failed == nil
}

// coordinator picks who gives an order. It takes most peers, so that two halves of a pool never both change the volume.
func (p *Pool) coordinator(c *change) *member {
	peers := p.peers()
	candidates, needs := c.via, c.needs
	if needs == nil {
		candidates, needs = peers, peers
	}
	for _, via := range candidates {
		with := func(m *member) bool { return p.inStep(via, m) }
		if with(via) && all(needs, with) && 2*count(peers, with) > len(peers) {
			return via
		}
	}
	return nil
}
