package node

import "time"

const (
	// Lease is how long a primary with replicas takes writes after its last confirmation, unless spec.failover.timeout is longer.
	Lease = 2 * time.Second
	// LeaseMargin is what an agent may need to stop its server's writes once a lease has ended.
	LeaseMargin = 500 * time.Millisecond
	// UnpledgedLease is the longest that no pledge covers: an heir's first, and any under an agent of Protocol 0.
	UnpledgedLease = 4 * time.Second
	// UnpledgedOver is how long a bar must have stood before such a lease has surely ended.
	UnpledgedOver = UnpledgedLease + 750*time.Millisecond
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
//   - A primary with replicas is open for one lease after a replica that still follows it confirms it.
//   - When none does, the operator records that no replica may be promoted, and then lets the primary go on Alone.
//     It renews its own lease from then on, until a replica is in sync again.
//   - A successor opens only once every lease of the old primary has surely run out. See Pledge and Bar.
//   - A failover that the operator leaves unfinished lapses. The primary then needs the word of every replica,
//     since one of them may have been promoted, and only that one would know.
//   - The only member of a shard needs no lease, since nobody could succeed it.
//
// A closed primary makes writers wait, and refuses them only if that lasts.
// The zero value is closed. Times are on the agent's own monotonic clock.
type Gate struct {
	// Trusted means that this server's data is fit to go on from. Until then, no replica may copy it.
	Trusted bool
	// Alone is true only while the record says that no replica may be promoted.
	Alone bool
	// LeaseEnd is never later than one lease after the start of the last poll or look that confirmed the server.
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
		g.Trusted, g.Alone = true, false
	} else if lone && self.HasSlots {
		g.Grant(at + Lease)
	}
}

// Hear takes in the answers to a poll of all known replicas, which number asked. It reports whether they renew the lease until end.
func (g *Gate) Hear(end time.Duration, self Standing, asked int, answers []Standing) bool {
	confirmed, lapsed, heirs, inSync := 0, 0, asked, false
	for _, peer := range answers {
		if peer.BacksRivalOf(self.ID) && !steppedDown(peer.Backs, answers) {
			return false
		}
		switch {
		case !peer.confirms(self):
		case peer.Lapsed:
			lapsed, heirs = lapsed+1, max(heirs, peer.Heirs)
		default:
			confirmed, inSync = confirmed+1, inSync || peer.Fit()
		}
	}
	if unanimous := confirmed+lapsed >= heirs; unanimous {
		confirmed += lapsed
	}
	switch {
	case confirmed == 0:
		return false
	case g.Alone && inSync:
		g.Alone, g.LeaseEnd = false, end // What it has given itself could outlast the pledge.
		return true
	case g.Trusted:
		g.Grant(end)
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

// Grant opens the gate until the given moment.
func (g *Gate) Grant(end time.Duration) {
	g.Trusted = true
	g.LeaseEnd = max(g.LeaseEnd, end)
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
