package peer

import (
	"slices"
	"strconv"
)

// ID is a server's number: its pod's ordinal plus one.
type ID int

func (id ID) String() string { return strconv.Itoa(int(id)) }

// Seat is a server's place in a Membership.
type Seat string

// The seats, as ZooKeeper spells them.
const (
	NoSeat   Seat = ""
	Voter    Seat = "participant"
	Observer Seat = "observer"
)

// Membership is one version of what ZooKeeper calls its dynamic configuration.
type Membership struct {
	// Version is the zxid of the change that made it.
	Version   int64 `json:"version,omitempty"`
	Voters    []ID  `json:"voters,omitempty"`
	Observers []ID  `json:"observers,omitempty"`
}

// Quorum is the number of voters that make a majority.
func (m Membership) Quorum() int { return len(m.Voters)/2 + 1 }

// SeatOf tells a server's place.
func (m Membership) SeatOf(id ID) Seat {
	switch {
	case slices.Contains(m.Voters, id):
		return Voter
	case slices.Contains(m.Observers, id):
		return Observer
	}
	return NoSeat
}

// With returns the membership with one server in another seat.
func (m Membership) With(id ID, seat Seat) Membership {
	place := func(ids []ID, here Seat) (placed []ID) {
		for _, other := range ids {
			if other != id {
				placed = append(placed, other)
			}
		}
		if seat == here {
			placed = append(placed, id)
		}
		slices.Sort(placed)
		return placed
	}
	return Membership{m.Version, place(m.Voters, Voter), place(m.Observers, Observer)}
}

// Newer returns the later of two memberships, and m if neither is.
func (m Membership) Newer(other Membership) Membership {
	if other.Version > m.Version {
		return other
	}
	return m
}

// ToStart returns what a server with this knowledge starts from, since none starts unless it is listed.
// A joiner lists itself as an observer, so that joiners never make a quorum among themselves. Its version
// is one lower, so that the real membership replaces it, and no older one does.
func (m Membership) ToStart(self ID) Membership {
	if m.SeatOf(self) != NoSeat {
		return m
	}
	joining := m.With(self, Observer)
	joining.Version--
	return joining
}

// Misleads reports whether a server that knows only m would never hear of the current membership,
// because all whom it would ask have left.
func (m Membership) Misleads(self ID, current Membership) bool {
	return current.Version-1 > m.Version &&
		!slices.ContainsFunc(m.Voters, func(id ID) bool { return id != self && current.SeatOf(id) != NoSeat })
}
