package plan

import (
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/lifecycle"
)

func locate(m *member, addresses peer.Addresses) lifecycle.Step {
	return lifecycle.Tell(m.Target(), peer.Locate, addresses, lifecycle.About{Reason: "Locate", Message: "telling " + m.Name + " where its peers are", Routine: true})
}

// foundOn makes a member the only voter of a new ensemble, which the others then join.
func foundOn(m *member, founding peer.Founding) lifecycle.Step {
	return lifecycle.Tell(m.Target(), peer.Found, founding, lifecycle.About{Reason: "Found", Message: "starting " + m.Name + " as the first voter"})
}

// commit makes one change of membership. The leader refuses it if the membership has changed since, or the new one would have no quorum.
func (e *Ensemble) commit(change peer.Change) lifecycle.Step {
	return lifecycle.Tell(e.leader.Target(), peer.Reconfigure, change, e.aboutChange(change))
}

func (e *Ensemble) aboutChange(change peer.Change) lifecycle.About {
	name := e.nameOf(change.Server)
	message := "taking " + name + " out of the ensemble"
	switch change.Seat {
	case peer.Voter:
		message = "making " + name + " a voter"
	case peer.Observer:
		message = "making " + name + " an observer"
	case peer.NoSeat:
	}
	return lifecycle.About{Reason: "Reconfigure", Message: message, Subject: name + "/" + string(change.Seat)}
}
