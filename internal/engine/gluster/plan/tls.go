package plan

import (
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/lifecycle"
)

// Gluster has no mixed mode, so turning on TLS restarts every server and every mount. It goes in this order:
// all agents become new, no pod uses a claim, the volume's options change, and each agent follows the volume.

const usersNamed = 5

var tlsOptions = map[string]string{"server.ssl": "on", "client.ssl": "on"}

// secured reports whether members are to use TLS now. Once the volume has started, it is the evidence.
func (p *Pool) secured() bool {
	if p.volume == nil {
		return p.wish.TLS && !p.snapshot.Record.Bootstrapped
	}
	return p.volume.Options["server.ssl"] == "on" || p.wish.TLS && !p.volume.Started
}

// AwaitsTLS reports whether a pool that runs without TLS is to get it.
func (p *Pool) AwaitsTLS() bool { return p.wish.TLS && p.volume != nil && !p.secured() }

// Users is who has the pool mounted. It is looked up only for a pool that AwaitsTLS, or is to stop.
type Users struct {
	// Pods use its claims.
	Pods []string
	// OutdatedMounter, if any, deletes a mounter whose agent may know nothing of TLS.
	OutdatedMounter *lifecycle.DeletePod
}

// SetUsers completes the reading.
func (p *Pool) SetUsers(users Users) {
	if p.users, p.health.InUse = &users, nil; len(users.Pods) > 0 {
		p.health.InUse = lifecycle.Findingf(v1.ReasonClaimsInUse, "the pool stops once no pod uses its claims; %d do, such as %s", len(users.Pods), users.named())
	}
}

func (u *Users) named() string { return strings.Join(u.Pods[:min(len(u.Pods), usersNamed)], ", ") }

func (p *Pool) secure(plan *lifecycle.Plan) *change {
	switch {
	case p.secured() && p.wish.RefusesTLS:
		plan.Report(v1.ReasonSpecRefused, "tls.disabled: the pool has TLS, which cannot be turned off")
	case p.secured(), p.volume == nil:
	case !p.wish.TLS:
		plan.Advise(v1.AdviceNoTLS, "the pool has no TLS, so only its NetworkPolicy keeps other pods from the files; "+
			"set tls.disabled to false, and then stop the pods that use its claims for a minute")
	case p.users == nil || !p.whole() || p.rebalancing() > 0 || count(p.members, p.needsAgentForTLS) > 0:
		plan.Report(v1.ReasonConfiguring, "TLS is turned on once all members serve with a current agent, and no rebalance runs")
	case len(p.users.Pods) > 0:
		plan.Report(v1.ReasonClaimsInUse, "turning on TLS breaks every mount, so it waits until no pod uses the pool's claims; %d do, such as %s",
			len(p.users.Pods), p.users.named())
	case p.users.OutdatedMounter != nil:
		plan.Do(*p.users.OutdatedMounter)
		plan.Report(v1.ReasonConfiguring, "TLS is turned on once %s has a current agent", p.users.OutdatedMounter.Member)
	default:
		return &change{Action: brick.SetOptions, Options: tlsOptions, reason: v1.ReasonConfiguring}
	}
	return nil
}

func (p *Pool) needsAgentForTLS(m *member) bool {
	return p.AwaitsTLS() && m.Pod != nil && m.Pod.AgentOutdated
}
