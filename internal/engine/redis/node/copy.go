package node

// Kept says how much of what a server held in memory is on its disk.
type Kept string

// The degrees of Kept.
const (
	// KeptSome is an older snapshot or nothing: the server died without an append-only file.
	KeptSome Kept = ""
	// KeptRecent may lack the last second: the server died with an append-only file.
	KeptRecent Kept = "recent"
	// KeptAll follows a clean stop.
	KeptAll Kept = "all"
)

// Copy says how fresh a member's data is. The server forgets its replication offset when it
// restarts from an append-only file, so the agent notes it on the volume.
type Copy struct {
	// History is the replication ID, empty if the member never held its shard's data.
	History string `json:"history,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	// NotedAt, in Unix milliseconds, orders copies of different histories.
	NotedAt int64 `json:"notedAt,omitempty"`
	Kept    Kept  `json:"kept,omitempty"`
	// Live means that the copy is in memory since it was last current, so Offset is exact.
	Live bool `json:"live,omitempty"`
}

// FresherThan reports whether c is the better copy to go on from.
func (c Copy) FresherThan(other Copy) bool {
	if c.History == other.History {
		return c.Offset > other.Offset
	}
	return c.NotedAt > other.NotedAt
}

// Supersedes reports whether a replica's copy may hold writes that a restarted primary has lost.
func (c Copy) Supersedes(primary Copy) bool {
	switch {
	case !c.Live || primary.Live || primary.Kept == KeptAll:
		return false
	case primary.Kept == KeptSome:
		return true
	}
	return c.History == primary.History && c.Offset >= primary.Offset
}
