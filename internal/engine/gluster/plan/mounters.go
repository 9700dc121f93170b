package plan

import (
	"maps"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// connectPatience is well over what a mount needs to find a brick, and what a brick needs to drop a mount that has gone dark.
const connectPatience = 30 * time.Second

// watchMounters finds a mount that goes on with two bricks of a set. Each of its writes lacks a copy until it is healed.
// A restart would mend one that has merely given up, but it breaks open files, so that is for a person.
func (p *Pool) watchMounters(plan *lifecycle.Plan) {
	for _, m := range those(p.placed(), p.online) {
		for _, ip := range slices.Sorted(maps.Keys(p.wish.Mounters)) {
			connected := func(to *member) bool { return p.online(to) && slices.Contains(to.seen.Clients, ip) }
			if connected(m) || !all(p.mates(m), connected) {
				continue
			}
			mounter := p.wish.Mounters[ip]
			doubt := mounter + " is not connected to " + m.Name
			if plan.Doubt(p.snapshot, doubt) > connectPatience {
				plan.Add(lifecycle.Findingf(v1.ReasonMountDegraded, "%s, so its writes have only two copies until they are healed", doubt).
					With(v1.Remedy{Action: v1.ActionDeleteObject, Kind: "Pod", Name: mounter, When: "If the network is sound, and pods on its node can open their files anew"}))
			}
		}
	}
}
