package node

import "time"

const (
	// Lease is how long a primary with replicas takes writes after its last confirmation.
	// It ends before the servers' own failover can begin.
	Lease = 4 * time.Second
	// LeaseOver is how long a bar must have stood before the barred primary has surely stopped.
	LeaseOver = Lease + 750*time.Millisecond
	// NodeTimeout is the least that cluster-node-timeout may be.
	NodeTimeout = 5 * time.Second
	// Regroup is how long after a hand-over the other replicas may need to attach to the new primary, and to tell it so.
	Regroup = 3 * time.Second
)

// Gate decides whether a server may act as a primary. Its zero value is closed, which is how
// every run of a server starts. Times are on the agent's own monotonic clock.
type Gate struct {
	// Trusted means that this server's data is fit to go on from. Until then, no replica may copy it.
	Trusted  bool
	LeaseEnd time.Duration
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
	confirmed := 0
	for _, peer := range answers {
		if peer.BacksRivalOf(self.ID) && !steppedDown(peer.Backs, answers) {
			return false
		}
		if peer.Follows == self.ID && !peer.Barred && !peer.Copy.Supersedes(self.Copy) {
			confirmed++
		}
	}
	// After a restart one voice is too few: a silent replica may have been promoted, or be ahead.
	// An empty member is never trusted on its peers' word, since it may only have inherited an IP.
	if confirmed == 0 || !g.Trusted && (confirmed < asked || !self.HasSlots) {
		return false
	}
	// Replicas pledge nothing to an untrusted caller, so the lease comes with the next poll.
	if !g.Trusted {
		g.Trusted = true
		return false
	}
	g.Grant(at)
	return true
}

// Outvotable reports whether the primaries that one cannot hear are enough to elect its successor.
func Outvotable(primaries, unheard int) bool { return unheard > primaries/2 }

// Grant opens the gate for one Lease from the given moment.
func (g *Gate) Grant(at time.Duration) {
	g.Trusted = true
	g.LeaseEnd = max(g.LeaseEnd, at+Lease)
}

// Writable reports whether the server may take writes now, or could if it were promoted now.
func (g *Gate) Writable(now time.Duration, self Standing, lone bool) bool {
	return g.Trusted && !self.Barred && self.Backs == "" && (lone && self.Follows == "" || now < g.LeaseEnd)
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
