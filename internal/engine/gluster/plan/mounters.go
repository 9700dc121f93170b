package plan

import (
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

const (
	// connectTime is three of a mount's attempts to find a brick.
	connectTime = 10 * time.Second
	// connectPatience is well over that, and over what a brick needs to drop a mount that has gone dark.
	connectPatience = 30 * time.Second
)

// watchMounters finds a mount that reaches some serving bricks and not others. One that reaches none is on a node that is away.
// If a Reconnect does not mend it, a restart may. But that breaks open files, so it is for a person.
func (p *Pool) watchMounters(plan *lifecycle.Plan) {
	for _, m := range those(p.placed(), p.online) {
		for _, ip := range slices.Sorted(maps.Keys(p.wish.Mounters)) {
			connected := func(to *member) bool { return p.online(to) && slices.Contains(to.seen.Clients, ip) }
			if connected(m) || !slices.ContainsFunc(p.placed(), connected) {
				continue
			}
			mounter := p.wish.Mounters[ip]
			doubt := mounter + " is not connected to " + m.Name
			switch lasted := plan.Doubt(p.snapshot, doubt); {
			case lasted <= connectTime:
			case lasted <= connectPatience:
				plan.Do(reconnect(lifecycle.Target{Name: mounter, IP: ip}, m))
			default:
				plan.Add(lifecycle.Findingf(v1.ReasonMountDegraded, "%s, so its writes lack a copy until they are healed, or fail", doubt).
					With(v1.Remedy{Action: v1.ActionDeleteObject, Kind: "Pod", Name: mounter, When: "If the network is sound, and pods on its node can open their files anew"}))
			}
		}
	}
}
