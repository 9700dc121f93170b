package plan

import (
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/internal/lifecycle"
)

// Sources has one mounter save every bound claim. Each attempt takes the next, since the node of one may be cut off from members or from the store.
func (p *Pool) Sources() lifecycle.Sources {
	known := &p.snapshot.Backups
	answering := slices.DeleteFunc(slices.Clone(known.Mounters), func(m *lifecycle.Member) bool { return m.Agent == nil })
	able := slices.DeleteFunc(slices.Clone(answering), func(m *lifecycle.Member) bool { return !m.Agent.Backups })
	switch {
	case p.health.Outage != nil:
		return lifecycle.Sources{Wait: p.health.Outage.Message}
	case p.spreading():
		return lifecycle.Sources{Wait: "files are being spread over new members"}
	case len(known.Claims) == 0:
		return lifecycle.Sources{Wait: "the pool has no bound claim"}
	case len(answering) == 0:
		return lifecycle.Sources{Wait: "no mounter pod answers"}
	case len(able) == 0:
		return lifecycle.Sources{Wait: share.OldMounters}
	}
	var sources lifecycle.Sources
	for _, claim := range known.Claims {
		handle, _ := share.ParseHandle(claim.Handle) // The pool serves no volume whose handle is bad.
		sources.Pieces = append(sources.Pieces, lifecycle.Source{
			Group: share.GroupOf(claim.Namespace, claim.Name), Capacity: claim.Capacity,
			Member: able[known.Turn.Failures%len(able)], Volume: claim.Volume, Share: backup.Share{Directory: handle.Directory, ReplicaSets: len(p.sets)},
		})
	}
	return sources
}

// spreading reports whether files may move between replica sets. A listing can miss one that does.
func (p *Pool) spreading() bool { return p.memory.Unbalanced != nil || p.rebalancing() > 0 }

// Layout changes when the pool grows, and when a listing may lack the files of a replica set.
func (p *Pool) Layout() string {
	quorum := p.health.Outage == nil || p.health.Outage.Reason != v1.ReasonNoQuorum
	return fmt.Sprint(p.memory.Size, p.spreading(), quorum)
}
