// Package node describes one Redis or Valkey server: what it reports, what it is told, and when it may
// take writes. The agent, the operator and the simulation share it.
//
// Old agents live on, so the types that cross the channel may only grow.
package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
)

// Ports of the server.
const (
	Port    = 6379
	BusPort = 16379
	// PeerPort takes replication and moved keys where the bus is private, from callers that show the members' certificate.
	// While clients may come with or without TLS, it takes all who have it.
	PeerPort = 6380
)

// AdminUser is the ACL user of the operator and the agent.
const AdminUser = "drover"

// ReplicationUser is the ACL user with which a shard's replicas log in. Each shard has its own,
// so that a replica cannot be overwritten by another shard's primary that inherited an IP.
func ReplicationUser(shard string) string { return "drover-" + shard }

// The verbs of a Redis agent.
const (
	// Configure stores and applies settings.
	Configure protocol.Verb[Settings, protocol.Nothing] = "redis/configure"
	// Certify stores a certificate, and has the server use it.
	Certify protocol.Verb[pki.Identity, protocol.Nothing] = "redis/certify"
	// Grant opens a primary on the operator's word.
	Grant protocol.Verb[Confirmation, protocol.Nothing] = "redis/grant"
	// Release tells a replica that the kubelet has seen its primary's container end.
	Release protocol.Verb[Ending, protocol.Nothing] = "redis/release"
	// Rerouted tells a former primary that the Service of its Redis leads to its successor.
	Rerouted protocol.Verb[protocol.Nothing, protocol.Nothing] = "redis/rerouted"
	// Uphold keeps the bar of the given round from lapsing, or has it stand again.
	Uphold protocol.Verb[int, protocol.Nothing] = "redis/uphold"
	// Promote makes a replica primary, unless it has renewed a lease or lost its bar since it was observed.
	Promote protocol.Verb[Promotion, protocol.Nothing] = "redis/promote"
	// HandOver makes a primary pass its role to the replica with the given node ID.
	HandOver protocol.Verb[string, protocol.Nothing] = "redis/hand-over"
	// Succeed is the replica's half of HandOver.
	Succeed protocol.Verb[Succession, protocol.Nothing] = "redis/succeed"
	// Poll is how a primary asks a replica whether it still follows.
	Poll protocol.Verb[Caller, Standing] = "redis/poll"
)

// Protocol is what today's agents speak. Those of the first release speak 0: they take no Release, Rerouted, Uphold or Promote,
// drop the settings that they do not know, never go on alone, and take a Grant for one UnpledgedLease.
const Protocol = 1

// Settings are what the operator tells an agent. They are kept on the volume.
type Settings struct {
	// Config is the user's.
	Config map[string]string `json:"config,omitempty"`
	// Fallback lets a new member start although the server rejects Config.
	Fallback map[string]string `json:"fallback,omitempty"`
	Logins   Logins            `json:"logins,omitempty"`
	tlsstage.Setting
	Announce Announce `json:"announce,omitzero"`
	// PrivateBus has members use mutual TLS among themselves although clients need none.
	PrivateBus bool `json:"privateBus,omitempty"`
	// Sentinels counts those that decide failovers, and Name is what they call the primary.
	Sentinels int    `json:"sentinels,omitempty"`
	Name      string `json:"name,omitempty"`
	// Timeout is spec.failover.timeout, or 0.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Lone means that nobody could succeed this member, so it needs no lease.
	Lone bool `json:"lone,omitempty"`
	// Standby means that this member is about to be removed, or to lose its volume, and must not become primary.
	Standby bool `json:"standby,omitempty"`
	Bar     Bar  `json:"bar,omitzero"`
	// Follow is nil for a member that has nothing to do with a source.
	Follow *Follow `json:"follow,omitempty"`
}

// Lease is how long a primary takes writes on one confirmation. There need be no settings yet.
func (s *Settings) Lease() time.Duration {
	if s == nil {
		return Lease
	}
	return max(s.Timeout, Lease)
}

// ElectionTimeout is how long servers and Sentinels must wait for a primary, so that its lease ends before they elect another.
func ElectionTimeout(lease time.Duration) time.Duration { return max(NodeTimeout, lease+time.Second) }

// Bar names primaries that are being replaced, or have been. Their leases must not be renewed.
type Bar struct {
	IDs []string `json:"ids,omitempty"`
	// Round differs for each attempt at a failover, so that the time served by an earlier bar does not count.
	// It is 0 once the primaries have been replaced, and the bar then never lapses.
	Round int `json:"round,omitempty"`
	// Heirs counts the members that could be promoted in this round, of which the primary may not know all.
	Heirs int `json:"heirs,omitempty"`
}

// Equal reports whether both are the same bar. It ignores Heirs, since a member that joins later has no copy to succeed with.
func (b Bar) Equal(other Bar) bool { return b.Round == other.Round && slices.Equal(b.IDs, other.IDs) }

// Covers reports whether the node is a barred primary, or follows one.
func (b Bar) Covers(self Entry) bool { return slices.Contains(b.IDs, cmp.Or(self.Follows, self.ID)) }

// Equal ignores Fallback, which matters only before the first start.
func (s Settings) Equal(other Settings) bool {
	return maps.Equal(s.Config, other.Config) && s.Logins.Equal(other.Logins) && s.Setting == other.Setting && s.Announce == other.Announce &&
		s.PrivateBus == other.PrivateBus && s.Sentinels == other.Sentinels && s.Name == other.Name && s.Timeout == other.Timeout &&
		s.Lone == other.Lone && s.Standby == other.Standby && s.Bar.Equal(other.Bar) && s.Follow.Equal(other.Follow)
}

// Announce is a member's address for clients or for Sentinels, which outlasts its pod. Peers in a RedisCluster keep using pod IPs,
// so the bus is never published, and needs nothing of kube-proxy.
type Announce struct {
	Host string `json:"host,omitempty"`
	Port int    `json:"port,omitempty"`
	// Inside means that it is a Service's address in Kubernetes.
	Inside bool `json:"inside,omitempty"`
	// Redirect makes redirects use announced hosts. It is set only when all are known,
	// since the server redirects to "?" otherwise.
	Redirect bool `json:"redirect,omitempty"`
}

// Token names a moment in one run of one server. A grant that is late, or meant for an earlier run, gives nothing.
type Token struct {
	Run   string        `json:"run"`
	Clock time.Duration `json:"clock"`
}

// Confirmation says that a primary's data is fit to go on from.
type Confirmation struct {
	// Token must be that of the latest report, since the record's Alone is cleared by what a report says.
	Token
	// Alone means that the record lets no replica be promoted, so that the primary needs none.
	Alone bool `json:"alone,omitempty"`
}

// Promotion takes the Amendment's ID, Follows and Lead.
type Promotion struct {
	Amendment
	Token Token `json:"token"`
}

// Ending says that a container of the member with this node ID ended no earlier than At, in Unix milliseconds of its node.
type Ending struct {
	ID string `json:"id"`
	At int64  `json:"at"`
}

// Caller is the primary that polls.
type Caller struct {
	ID string `json:"id"`
	// Lease is how long a one it takes from the answer. It is 0 for an agent of Protocol 0.
	Lease time.Duration `json:"lease,omitempty"`
	// Born is when its agent started, in Unix milliseconds.
	Born int64 `json:"born,omitempty"`
	// Suspect, in place of ID, asks another shard's primary whether it takes that node for failed.
	Suspect string `json:"suspect,omitempty"`
	// Writable is true while it takes writes.
	Writable bool `json:"writable,omitempty"`
	// Opening is true when it will if the answers allow. Like Writable, it makes a replica refuse to be promoted by Sentinel.
	Opening bool `json:"opening,omitempty"`
	// Busy is true while its server is at work on one command, and so answers nobody.
	Busy bool `json:"busy,omitempty"`
	// Untrusted is true when it holds no lease, and will take none from the answers.
	Untrusted bool `json:"untrusted,omitempty"`
	// Fence is the one that another cluster has set on it, or 0.
	Fence int `json:"fence,omitempty"`
}

// Succession is the state in which a paused primary leaves its role.
type Succession struct {
	From   string    `json:"from"`
	Epoch  uint64    `json:"epoch"`
	Offset int64     `json:"offset"`
	Slots  slots.Set `json:"slots"`
}

// Standing is a member's place in its shard. It is known even while the server loads or is down.
type Standing struct {
	// ID is the node ID, empty before the server's first start.
	ID string `json:"id,omitempty"`
	// Follows is the node ID of its primary, empty for a primary.
	Follows  string `json:"follows,omitempty"`
	HasSlots bool   `json:"hasSlots,omitempty"`
	Epoch    uint64 `json:"epoch,omitempty"`
	// Barred is true when this member is a barred primary, or follows one.
	Barred bool `json:"barred,omitempty"`
	// Lapsed, beside Barred, means that the operator has stopped upholding the bar. Heirs is then the bar's.
	Lapsed bool `json:"lapsed,omitempty"`
	Heirs  int  `json:"heirs,omitempty"`
	// Backs is the node ID of the primary that its Pledge is to, while that lasts.
	Backs string `json:"backs,omitempty"`
	// Lease and Suspects answer the Caller's Lease and Suspect.
	Lease    time.Duration `json:"lease,omitempty"`
	Suspects bool          `json:"suspects,omitempty"`
	// Promoted is true when Sentinel has made it primary, and it has not begun its term yet.
	Promoted bool `json:"promoted,omitempty"`
	// Unwilling is true when it would refuse to become primary.
	Unwilling bool `json:"unwilling,omitempty"`
	Copy      Copy `json:"copy,omitzero"`
}

// Facts are all that an agent knows of its server.
type Facts struct {
	Standing
	Protocol int `json:"protocol,omitempty"`
	// Settings is nil until the agent has been given any.
	Settings *Settings `json:"settings,omitempty"`
	// InForce is the user's config that the server runs with. It differs from Settings when Rejected is set.
	InForce      map[string]string `json:"inForce,omitempty"`
	Rejected     string            `json:"rejected,omitempty"`
	NeedsRestart bool              `json:"needsRestart,omitempty"`
	// Applied is true when the server runs with Settings.
	Applied     bool       `json:"applied,omitempty"`
	Certificate pki.Issued `json:"certificate,omitzero"`
	// SwitchesTLS is false for an agent of the first release. TLSFailure is why the server is not in the stage of Settings.
	SwitchesTLS bool   `json:"switchesTLS,omitempty"`
	TLSFailure  string `json:"tlsFailure,omitempty"`

	Token    Token `json:"token"`
	Trusted  bool  `json:"trusted,omitempty"`
	Writable bool  `json:"writable,omitempty"`
	// Alone is the Gate's.
	Alone bool `json:"alone,omitempty"`
	// Unconfirmed is true when no replica has renewed this primary's lease lately.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// HearsPrimary is true when this replica's primary has lately said that it takes writes, or has sent some.
	HearsPrimary bool `json:"hearsPrimary,omitempty"`
	// Bound is true when Backs tells whether its primary can still hold a lease from it. Otherwise only BarredFor does.
	Bound bool `json:"bound,omitempty"`
	// BarredFor is how long Settings.Bar has kept this member from renewing a lease.
	BarredFor time.Duration `json:"barredFor,omitempty"`
	// Relays means that it passes clients on to its successor as primary, and Rerouted that it is about to stop doing so.
	Relays   bool `json:"relays,omitempty"`
	Rerouted bool `json:"rerouted,omitempty"`
	// Busy means that the server gives no answer because it is at work.
	Busy bool `json:"busy,omitempty"`
	// TurnsAway is why a client cannot write to this primary, although it is open.
	TurnsAway string `json:"turnsAway,omitempty"`
	// Full means that it has refused a write for lack of memory, and has had no more room and taken no write since.
	Full bool `json:"full,omitempty"`
	// TakenOver means that another cluster has fenced this member.
	TakenOver bool     `json:"takenOver,omitempty"`
	Upstream  Upstream `json:"upstream,omitzero"`
	// PutBack names the settings and users that someone has just changed on the server, and the agent has restored.
	PutBack []string `json:"putBack,omitempty"`

	// Unsound says why the server could not start from its files now. It is writing them anew.
	Unsound string `json:"unsound,omitempty"`
	// Silence says why the server gave no answer.
	Silence string `json:"silence,omitempty"`
	// Info and Nodes are the server's own words, so that a newer operator can read more from an older agent.
	Info  string `json:"info,omitempty"`
	Nodes string `json:"nodes,omitempty"`
	// Roster stands in for Nodes in a Redis.
	Roster *Roster `json:"roster,omitempty"`
	// Trouble is why a Sentinel could not do its part in a failover.
	Trouble string `json:"trouble,omitempty"`
	// Unheard is how long ago a Sentinel last had an answer from each address that it watches.
	Unheard map[string]time.Duration `json:"unheard,omitempty"`
}
