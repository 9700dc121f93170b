package node

import (
	"fmt"
	"slices"
	"time"
)

// View is the elected master's account of the cluster.
type View struct {
	// Stale means that the state has changed since, so this is fit to show, but not to act on.
	Stale bool `json:"stale,omitempty"`
	// Health is green, yellow or red.
	Health string `json:"health"`
	// Nodes holds names by node ID, and SteadyFor is how long they have been the same.
	Nodes     map[string]string `json:"nodes"`
	SteadyFor time.Duration     `json:"steadyFor"`
	// Voters is the committed voting configuration. It and ExcludedVoters hold node IDs.
	Voters         []string   `json:"voters"`
	ExcludedVoters []string   `json:"excludedVoters,omitempty"`
	Allocation     Allocation `json:"allocation,omitzero"`

	// Shards has one shard for each way in which shards are placed, so it stays small in a large cluster.
	Shards []Placement `json:"shards,omitempty"`
	// Lost are shards of which no node in the cluster has a current copy.
	Lost []LostShard `json:"lost,omitempty"`
	// Exhausted means that the master has given up on starting a copy. Failed are those whose own files were the cause.
	Exhausted bool         `json:"exhausted,omitempty"`
	Failed    []FailedCopy `json:"failed,omitempty"`
	// Idle is a shard whose primary counts as started, and takes no writes.
	Idle *Shard `json:"idle,omitempty"`
	// Blocked is set when a shard must leave an excluded node, and no other node may take it.
	Blocked *Blocked `json:"blocked,omitempty"`
	// Delayed means that copies wait for an absent node, only as long as they do by default. Postponed means that some index waits for RestartTime.
	Delayed   bool `json:"delayed,omitempty"`
	Postponed bool `json:"postponed,omitempty"`
	// OldestIndex is one that the earliest major version created.
	OldestIndex *OldIndex `json:"oldestIndex,omitempty"`
}

// OldIndex is an index, with the major version that created it.
type OldIndex struct {
	Name  string `json:"name"`
	Major int    `json:"major"`
}

// Allocation is the cluster settings that a drain uses.
type Allocation struct {
	// Excluded holds the entries of ExcludeSetting.
	Excluded []string `json:"excluded,omitempty"`
	// Transient means that someone has set it in that layer, which hides the persistent one.
	Transient bool `json:"transient,omitempty"`
	// Awareness is the persistent AwarenessSetting, and nil when there is none.
	Awareness *string `json:"awareness,omitempty"`
}

// Equal reports whether both are the same settings.
func (a Allocation) Equal(other Allocation) bool {
	return slices.Equal(a.Excluded, other.Excluded) && (a.Awareness == nil) == (other.Awareness == nil) &&
		(a.Awareness == nil || *a.Awareness == *other.Awareness)
}

// Shard names one.
type Shard struct {
	Index  string `json:"index"`
	Number int    `json:"number"`
}

func (s Shard) String() string { return fmt.Sprintf("shard %d of index %s", s.Number, s.Index) }

// Placement is where a shard's copies are.
type Placement struct {
	Shard
	// Alike counts the shards that are placed like this one, itself included.
	Alike int `json:"alike"`
	// Copies is how many the index asks for, the primary included.
	Copies int `json:"copies"`
	// Started and Arriving hold the names of nodes.
	Started  []string `json:"started,omitempty"`
	Arriving []string `json:"arriving,omitempty"`
	// New means that the shard has never started, so no disk holds any of it.
	New bool `json:"new,omitempty"`
	// NoRoom is the server's reason, if the rules of allocation let none of the present nodes take the missing copies.
	NoRoom string `json:"noRoom,omitempty"`
	// Obstacle is its reason if something else keeps them off a node, such as a full disk.
	Obstacle string `json:"obstacle,omitempty"`
}

// On reports whether a node holds a copy or is getting one.
func (p Placement) On(name string) bool {
	return slices.Contains(p.Started, name) || slices.Contains(p.Arriving, name)
}

// LostShard is a shard with no current copy.
type LostShard struct {
	Shard
	// Since tells one loss from a later one.
	Since string `json:"since"`
	// Copies names those that were current. Unlike Since, it outlasts a restart of the master.
	Copies string `json:"copies,omitempty"`
}

// Lasting leaves out what a restart changes, where the rest is enough to know the loss by.
func (l LostShard) Lasting() LostShard {
	if l.Copies != "" {
		l.Since = ""
	}
	return l
}

// Abandonment gives up a lost shard. Node takes it if no stale copy is found.
type Abandonment struct {
	LostShard
	Node string `json:"node"`
}

// Blocked is a shard that cannot leave a node, with the server's reason.
type Blocked struct {
	Shard
	Node string `json:"node"`
	Why  string `json:"why"`
}

// FailedCopy is a copy that does not start from its files, and that the cluster does not count as corrupt.
type FailedCopy struct {
	Shard
	Node string `json:"node"`
	Why  string `json:"why"`
}
