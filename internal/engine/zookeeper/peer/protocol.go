// Package peer describes one ZooKeeper server: what it reports and what it is told.
// The agent, the operator and the simulation share it.
//
// Old agents live on, so the types that cross the channel may only grow.
package peer

import (
	"cmp"
	"slices"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/follow"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

// Ports of the server.
const (
	Port         = 2181
	SecurePort   = 2281
	QuorumPort   = 2888
	ElectionPort = 3888
)

// The verbs of a ZooKeeper agent.
const (
	// Configure stores settings. The first ones let the server start.
	Configure protocol.Verb[Settings, protocol.Nothing] = "zookeeper/configure"
	// Certify stores the certificate for clients.
	Certify protocol.Verb[pki.Identity, protocol.Nothing] = "zookeeper/certify"
	// Locate tells an agent where peers are.
	Locate protocol.Verb[Addresses, protocol.Nothing] = "zookeeper/locate"
	// Greet is how an agent tells a peer its own address, and learns who answered.
	Greet protocol.Verb[Addresses, ID] = "zookeeper/greet"
	// Found restarts the server as the only voter of a new ensemble.
	Found protocol.Verb[Founding, protocol.Nothing] = "zookeeper/found"
	// Reconfigure has the leader commit one change of membership.
	Reconfigure protocol.Verb[Change, protocol.Nothing] = "zookeeper/reconfigure"
)

// Settings are what the operator tells an agent. They are kept on the volume.
type Settings struct {
	// Config is the user's. Fallback lets a new member start although the server rejects it.
	Config   map[string]string `json:"config,omitempty"`
	Fallback map[string]string `json:"fallback,omitempty"`
	// Namespace and Subdomain complete the names of peers.
	Namespace string `json:"namespace"`
	Subdomain string `json:"subdomain"`
	// Setting says which clients are taken. The plain port is always open to the agent.
	tlsstage.Setting
	// Login is nil when clients need none.
	Login *Login `json:"login,omitempty"`
	// Committed is a membership, for a server that has none on its disk or an older one.
	Committed Membership `json:"seed"`
	// Epoch, unless 0, is that of a leader which served with Committed.
	Epoch int64 `json:"epoch,omitempty"`
	// Follows makes the server an observer of the source, unless it has been part of a membership.
	Follows bool `json:"follows,omitempty"`
}

// Upstream is what an agent has last seen of the source.
type Upstream struct {
	follow.Sight
	// Version is that of the server that answered. It is empty unless the source can be followed.
	Version string `json:"version,omitempty"`
	// Lag is in transactions. It is nil unless this member's server observes, and in the same epoch.
	Lag *int64 `json:"lag,omitempty"`
}

// Login says who is admitted.
type Login struct {
	// Hashes are the SHA-256 of each password that the user "default" may have.
	Hashes []string `json:"hashes"`
	// Authorities, in PEM, vouch for clients that need no password.
	Authorities string `json:"authorities,omitempty"`
}

// Equal reports whether both admit the same clients.
func (l *Login) Equal(other *Login) bool {
	if l == nil || other == nil {
		return l == other
	}
	return slices.Equal(l.Hashes, other.Hashes) && l.Authorities == other.Authorities
}

// Overrules reports whether a proposed membership can never commit, since a later leader has gone on without it.
// A server that holds on to one waits for a quorum of it, which may never come.
func (s Settings) Overrules(proposed Membership) bool {
	return proposed.Version > s.Committed.Version && proposed.Version>>32 < s.Epoch
}

// Addresses holds pod IPs.
type Addresses map[ID]string

// Founding starts an ensemble, for the first time or after it has lost its quorum for good.
type Founding struct {
	// Epoch is above any that a member or a client has seen.
	Epoch int64 `json:"epoch"`
	// Empty means that the founder was chosen with no data. One that has lost its data since must not go on.
	Empty bool `json:"empty,omitempty"`
}

// Membership is what the founder starts from. Its version outranks all before it.
func (f Founding) Membership(founder ID) Membership {
	return Membership{Version: f.Epoch << 32, Voters: []ID{founder}}
}

// Change gives one server another seat, unless the membership has moved on from Version.
type Change struct {
	Version int64 `json:"version"`
	Server  ID    `json:"server"`
	Seat    Seat  `json:"seat,omitempty"`
}

// Mode is a server's role while it serves.
type Mode string

// The modes, as ZooKeeper spells them.
const (
	NotServing Mode = ""
	Leading    Mode = "leader"
	Following  Mode = "follower"
	Observing  Mode = "observer"
)

// Position says how far a server's history goes, in the order by which ZooKeeper elects.
type Position struct {
	Epoch int64 `json:"epoch,omitempty"`
	Zxid  int64 `json:"zxid,omitempty"`
}

// Compare orders positions, the fresher last.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Zxid, other.Zxid))
}

// Facts are all that an agent knows of its server.
type Facts struct {
	// Settings is nil until the agent has been given any.
	Settings *Settings `json:"settings,omitempty"`
	// InForce is the last config of the user's with which the server has served.
	InForce map[string]string `json:"inForce,omitempty"`
	// Rejected is why the server does not start with the config in Settings.
	Rejected     string    `json:"rejected,omitempty"`
	NeedsRestart bool      `json:"needsRestart,omitempty"`
	Addresses    Addresses `json:"addresses,omitempty"`
	// Certificate is the one that the agent has, and Reloading means that the server does not show it to clients yet.
	Certificate pki.Issued `json:"certificate,omitzero"`
	Reloading   bool       `json:"reloading,omitempty"`
	// Expired means that the one which it shows has.
	Expired bool `json:"expired,omitempty"`
	// SwitchesTLS is false for an agent of the first release. ListensAs is the stage in which the server started.
	SwitchesTLS bool           `json:"switchesTLS,omitempty"`
	ListensAs   tlsstage.Stage `json:"listensAs,omitempty"`

	Running bool `json:"running,omitempty"`
	// Silence says why the server gave no answer.
	Silence string `json:"silence,omitempty"`
	Mode    Mode   `json:"mode,omitempty"`
	Version string `json:"version,omitempty"`
	// SyncedVoters counts, for a leader, the voters that keep up with it, itself included.
	SyncedVoters int `json:"syncedVoters,omitempty"`

	Upstream Upstream `json:"upstream,omitzero"`

	// The rest is read from the disk.
	HasData bool `json:"hasData,omitempty"`
	// Position has a Zxid only while the server does not serve.
	Position      Position `json:"position,omitzero"`
	AcceptedEpoch int64    `json:"acceptedEpoch,omitempty"`
	// Committed is the newest membership that the server knows to be so. Proposed counts only if it is newer.
	Committed Membership `json:"committed,omitzero"`
	Proposed  Membership `json:"proposed,omitzero"`
	// Founding is the epoch of the last Founding that it was given, and Founded is true once it has led by it.
	Founding int64 `json:"founding,omitempty"`
	Founded  bool  `json:"founded,omitempty"`
}
