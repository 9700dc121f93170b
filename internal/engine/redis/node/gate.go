package node

import "time"

const (
	// Lease is how long a primary with replicas takes writes after its last confirmation.
	// It ends before the servers' own failover can begin.
	Lease = 4 * time.Second
	// LeaseOver is how long a bar must have stood before the barred primary has surely stopped.
	LeaseOver = Lease + 750*time.Millisecond
	// BarLapse is how long the bar of a failover stands after the operator has last upheld it.
	BarLapse = 4 * time.Second
	// NodeTimeout is the least that cluster-node-timeout may be.
	NodeTimeout = 5 * time.Second
	// Regroup is how long after a hand-over the other replicas may need to attach to the new primary, and to tell it so.
	Regroup = 3 * time.Second
)

// Gate decides whether a server may take writes. At most one server of a shard may, so:
//
//   - Every run of a server starts closed, since it may have been replaced, or have lost data, while it was away.
//   - A primary with replicas is open for one Lease after the operator, or a replica that still follows it, confirms it.
//   - A successor opens only once every lease of the old primary has surely run out. See Pledge and Bar.
//   - A failover that the operator leaves unfinished lapses. The primary then needs the word of every replica,
//     since one of them may have been promoted, and only that one would know.
//   - The only member of a shard needs no lease, since nobody could succeed it.
//
// The zero value is closed. Times are on the agent's own monotonic clock.
type Gate struct {
	// Trusted means that this server's data is fit to go on from. Until then, no replica may copy it.
	Trusted bool
	// LeaseEnd is never later than one Lease after the start of the last poll or look that confirmed the server.
	LeaseEnd time.Duration
}

// Writable reports whether the server may take writes now, or could if it were promoted now.
func (g *Gate) Writable(now time.Duration, self Standing, lone bool) bool {
	switch {
	case !g.Trusted:
		return false
	case self.Fenced(): // The operator is replacing it.
		return false
	case self.Backs != "": // It renewed another primary's lease, which may still run.
		return false
	case lone && self.Follows == "":
		return true
	}
	return now < g.LeaseEnd
}

// Notice takes in the server's standing as it was at the given moment.
func (g *Gate) Notice(at time.Duration, self Standing, lone bool) {
	// A replica gets no lease. The primaries that elect it may be cut off with it, and may themselves
	// have been replaced, while its own primary goes on. So it starts closed, until it is confirmed.
	if self.Follows != "" {
		g.Trusted = true
	} else if lone && self.HasSlots {
		g.Grant(at)
	}
}

// Hear takes in the answers to a poll that was sent at the given moment to all known replicas,
// which number asked. It reports whether the lease was renewed.
func (g *Gate) Hear(at time.Duration, self Standing, asked int, answers []Standing) bool {
	confirmed, lapsed, heirs := 0, 0, asked
	for _, peer := range answers {
		if peer.BacksRivalOf(self.ID) && !steppedDown(peer.Backs, answers) {
			return false
		}
		switch {
		case !peer.confirms(self):
		case peer.Lapsed:
			lapsed, heirs = lapsed+1, max(heirs, peer.Heirs)
		default:
			confirmed++
		}
	}
	if unanimous := confirmed+lapsed >= heirs; unanimous {
		confirmed += lapsed
	}
	switch {
	case confirmed == 0:
		return false
	case g.Trusted:
		g.Grant(at)
		return true
	case confirmed < asked: // After a restart one voice is too few: a silent replica may have been promoted, or be ahead.
		return false
	case !self.HasSlots: // An empty member may only have inherited an IP.
		return false
	}
	// Replicas pledge nothing to an untrusted caller, so the lease comes with the next poll.
	g.Trusted = true
	return false
}

// confirms reports whether a replica's answer says that the primary may go on.
func (s Standing) confirms(primary Standing) bool {
	follows := s.Follows == primary.ID
	isAhead := s.Copy.Supersedes(primary.Copy)
	return follows && !s.Fenced() && !isAhead
}

// Fenced reports whether the member is under a bar that has not lapsed.
func (s Standing) Fenced() bool { return s.Barred && !s.Lapsed }

// Outvotable reports whether the primaries that one cannot hear are enough to elect its successor.
func Outvotable(primaries, unheard int) bool { return unheard > primaries/2 }

// Grant opens the gate for one Lease from the given moment.
func (g *Gate) Grant(at time.Duration) {
	g.Trusted = true
	g.LeaseEnd = max(g.LeaseEnd, at+Lease)
}

// Heir picks the freshest of the replicas that are willing and able to succeed primary, or nil.
func Heir(primary Standing, replicas []Standing) *Standing {
	var best *Standing
	for i, replica := range replicas {
		able := replica.Follows == primary.ID && replica.Fit()
		if able && (best == nil || replica.Copy.FresherThan(best.Copy)) {
			best = &replicas[i]
		}
	}
	return best
}
