// Package node describes one Elasticsearch or OpenSearch node: what it reports and what it is told.
// The agent, the operator and the simulation share it.
//
// Old agents live on, so the types that cross the channel may only grow.
package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// Ports of the server.
const (
	Port          = 9200
	TransportPort = 9300
)

// The units in certificates' subjects. OpenSearch tells nodes from its super-user by them.
const (
	NodeUnit  = "node"
	AgentUnit = "agent"
	AgentName = "drover"
)

// Settings of the cluster that Drover changes while it runs.
const (
	ExcludeSetting   = "cluster.routing.allocation.exclude._name"
	AwarenessSetting = "cluster.routing.allocation.awareness.attributes"
)

// RestartTime is how long a node's copies wait for it to restart. The odd second tells Drover's setting from a person's.
const RestartTime = 301 * time.Second

// The verbs of a search agent. The last five go to the elected master's.
const (
	// Configure stores settings. The first ones let the server start.
	Configure protocol.Verb[Settings, protocol.Nothing] = "search/configure"
	// Certify stores certificates.
	Certify protocol.Verb[Certificates, protocol.Nothing] = "search/certify"
	// Locate tells an agent the IPs of the master-eligible nodes.
	Locate protocol.Verb[[]string, protocol.Nothing] = "search/locate"
	// Condemn marks the node's copy of a shard as corrupt.
	Condemn protocol.Verb[FailedCopy, protocol.Nothing] = "search/condemn"
	// Rescue keeps the files of the node's copies of lost shards, and salvages them.
	Rescue protocol.Verb[[]LostShard, protocol.Nothing] = "search/rescue"
	// Allocate changes where shards may be.
	Allocate protocol.Verb[Allocation, protocol.Nothing] = "search/allocate"
	// Postpone makes the copies that wait for an absent node wait for RestartTime, or else as long as they would by themselves.
	Postpone protocol.Verb[bool, protocol.Nothing] = "search/postpone"
	// ExcludeVoters takes the vote from the nodes with these IDs, and ReadmitVoters clears all such exclusions.
	ExcludeVoters protocol.Verb[[]string, protocol.Nothing]         = "search/exclude-voters"
	ReadmitVoters protocol.Verb[protocol.Nothing, protocol.Nothing] = "search/readmit-voters"
	// Abandon starts a lost shard from a stale copy, or else empty.
	Abandon protocol.Verb[Abandonment, protocol.Nothing] = "search/abandon"
)

// Settings are what the operator tells an agent. They are kept on the volume.
type Settings struct {
	Launch
	// Fallback lets a new member start although the server rejects Config.
	Fallback    map[string]string `json:"fallback,omitempty"`
	ClusterName string            `json:"clusterName"`
	// SeedHost resolves to all pods, for when no operator says where they are.
	SeedHost string   `json:"seedHost"`
	Password Password `json:"password,omitzero"`
	Logins   Logins   `json:"logins,omitzero"`
	// Era counts the times that the cluster was founded anew. A node from an earlier one is detached before it starts.
	Era int `json:"era,omitempty"`
	// Founder lets this node elect itself, until it has been part of a cluster in this era.
	Founder bool `json:"founder,omitempty"`
}

// Launch is the settings that only a restart changes.
type Launch struct {
	Config  map[string]string `json:"config,omitempty"`
	Roles   Roles             `json:"roles"`
	Plugins []string          `json:"plugins,omitempty"`
	Zone    string            `json:"zone,omitempty"`
	Secure  bool              `json:"secure,omitempty"`
}

// Equal reports whether both start the same server.
func (l Launch) Equal(other Launch) bool {
	return maps.Equal(l.Config, other.Config) && l.Roles.Equal(other.Roles) && slices.Equal(l.Plugins, other.Plugins) &&
		l.Zone == other.Zone && l.Secure == other.Secure
}

// Certificates are all that a node needs for TLS.
type Certificates struct {
	Issued    pki.Issued `json:"issued"`
	Authority string     `json:"authority"`
	Node      pki.Pair   `json:"node"`
	Agent     pki.Pair   `json:"agent"`
	// Given is the user's certificate, if clients are to see that and not Node.
	Given pki.Identity `json:"given,omitzero"`
}

// Identity is who a node is. It is noted on the volume, so it is known while the server is down.
type Identity struct {
	NodeID string `json:"nodeID,omitempty"`
	// ClusterUUID is empty until the node has been part of a cluster in this Era.
	ClusterUUID string `json:"clusterUUID,omitempty"`
	Era         int    `json:"era,omitempty"`
	// Version is that of the last cluster state that it was seen to have.
	Version int64 `json:"version,omitempty"`
}

// FresherThan reports whether the node has the later cluster state.
func (i Identity) FresherThan(other Identity) bool {
	return cmp.Or(cmp.Compare(i.Era, other.Era), cmp.Compare(i.Version, other.Version)) > 0
}

// Facts are all that an agent knows of its server.
type Facts struct {
	// Settings is nil until the agent has been given any.
	Settings *Settings `json:"settings,omitempty"`
	// InForce is the last config of the user's with which the server has served.
	InForce map[string]string `json:"inForce,omitempty"`
	// Rejected is why the server does not start with the config in Settings.
	Rejected     string     `json:"rejected,omitempty"`
	NeedsRestart bool       `json:"needsRestart,omitempty"`
	Seeds        []string   `json:"seeds,omitempty"`
	Certificate  pki.Issued `json:"certificate,omitzero"`
	// GivenCertificate describes the user's, if it has one. Reloading means that the server does not show both yet.
	GivenCertificate pki.Issued `json:"givenCertificate,omitzero"`
	Reloading        bool       `json:"reloading,omitempty"`
	// PasswordID is that of the logins which the server has. LoginsRefused is why some of them do not work.
	PasswordID    string `json:"passwordID,omitempty"`
	LoginsRefused string `json:"loginsRefused,omitempty"`
	// TakesLogins is true for an agent that takes Logins, a given certificate and Postpone.
	TakesLogins bool `json:"takesLogins,omitempty"`
	// AwaitsSecurity means that the server answers clients with 503, since it has not loaded its users.
	AwaitsSecurity bool `json:"awaitsSecurity,omitempty"`
	// LacksSecurity means that the server is not started, because it could not be made secure.
	LacksSecurity bool `json:"lacksSecurity,omitempty"`

	Identity Identity `json:"identity,omitzero"`
	Running  bool     `json:"running,omitempty"`
	// Silence says why the server gave no answer.
	Silence string `json:"silence,omitempty"`
	Version string `json:"version,omitempty"`
	// Rescues is true for an agent that takes Condemn and Rescue.
	Rescues bool `json:"rescues,omitempty"`
	// Garbled names a file that fails its checksum, in a shard that has no other copy.
	Garbled string `json:"garbled,omitempty"`
	// MasterID is the node that this one takes for the elected master.
	MasterID string `json:"masterID,omitempty"`
	// View is set by the elected master alone.
	View *View `json:"view,omitempty"`
}
