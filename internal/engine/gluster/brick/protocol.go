// Package brick is what a Gluster server reports and is told. Old agents live on, so all of it may only grow.
package brick

import (
	"time"

	"drover.dev/drover/internal/agent/protocol"
)

// Ports of a member.
const (
	ManagementPort = 24007
	FirstBrickPort = 49152
	LastBrickPort  = 49251
)

const (
	// Copies is the size of a replica set. The volume lists its bricks set by set.
	Copies = 3
	// MaxMembers is the most that a pool may have.
	MaxMembers = 48
	// QuorumOption is "fixed" while it takes all three bricks of a set to read or write.
	QuorumOption = "cluster.quorum-type"
	// QuotaOption is on once size limits are enforced.
	QuotaOption = "features.quota"
)

// The verbs of a member's agent.
const (
	Configure protocol.Verb[Settings, protocol.Nothing] = "configure"
	// Administer begins an order. Facts tell how it went.
	Administer protocol.Verb[Order, protocol.Nothing] = "administer"
	// Resync says that the member is out of step with its peers. An agent that keeps hearing it makes glusterd ask them anew.
	Resync protocol.Verb[Stamp, protocol.Nothing] = "resync"
	// Filled says that the brick at this path has all its files.
	Filled protocol.Verb[string, protocol.Nothing] = "filled"
	// Locate answers at once if the caller's Location is out of date, and else after a while.
	Locate protocol.Verb[Location, Location] = "locate"
)

// Mark is a mounter's verb. It makes the rest of a replica set note that one brick lacks everything.
const Mark protocol.Verb[Marking, protocol.Nothing] = "mark"

// Reconnect is a mounter's verb. It has the mount look for the bricks anew, and breaks no open file.
const Reconnect protocol.Verb[protocol.Nothing, protocol.Nothing] = "reconnect"

// Waits is a mounter's verb. It tells whether calls on its mount are being held up.
const Waits protocol.Verb[protocol.Nothing, bool] = "waits"

// Marking names a brick by its place in the volume.
type Marking struct {
	Index int `json:"index"`
}

// VolumeName differs between pools, so that a client which meets another pool's server at an old IP gets nothing from it.
func VolumeName(clusterID string) string { return "pool-" + clusterID[:min(len(clusterID), 8)] }

// Settings are what an agent needs to start glusterd.
type Settings struct {
	// Members is how many ordinals are peers.
	Members int `json:"members"`
	// OpVersion is the pool's operating version, for a server that has none yet.
	OpVersion int `json:"opVersion"`
	// TLS admits only the pool's own pods. An agent never turns it off again.
	TLS bool `json:"tls,omitempty"`
}

// Fulfil reports whether an agent with these settings, which may be nil, need not be told the wanted ones.
func (s *Settings) Fulfil(wanted Settings) bool {
	return s != nil && s.Members == wanted.Members && (s.TLS || !wanted.TLS)
}

// Location is what a member tells those who must reach it.
type Location struct {
	Member   string `json:"member"`
	IP       string `json:"ip"`
	Members  int    `json:"members"`
	VolumeID string `json:"volumeID,omitempty"`
	TLS      bool   `json:"tls,omitempty"`
}

// Brick is one folder on one member.
type Brick struct {
	Host string `json:"host"`
	Path string `json:"path"`
}

func (b Brick) String() string { return b.Host + ":" + b.Path }

// Stamp identifies one state of the volume's definition.
type Stamp struct {
	Version  int    `json:"version"`
	Checksum string `json:"checksum,omitempty"`
}

// Volume is the definition that a glusterd has on its disk.
type Volume struct {
	Stamp
	ID      string            `json:"id"`
	Started bool              `json:"started,omitempty"`
	Bricks  []Brick           `json:"bricks"`
	Options map[string]string `json:"options,omitempty"`
}

// IndexOf is the place of a member's brick, or -1.
func (v *Volume) IndexOf(host string) int {
	if v != nil {
		for i, brick := range v.Bricks {
			if brick.Host == host {
				return i
			}
		}
	}
	return -1
}

// Serves reports whether the volume is started with this very brick.
func (v *Volume) Serves(brick Brick) bool {
	at := v.IndexOf(brick.Host)
	return at >= 0 && v.Started && v.Bricks[at] == brick
}

// Limited reports whether size limits are enforced.
func (v *Volume) Limited() bool { return v != nil && v.Options[QuotaOption] == "on" }

// NeedsAll reports whether it takes all three bricks of a set to read or write.
func (v *Volume) NeedsAll() bool { return v != nil && v.Options[QuorumOption] == "fixed" }

// Facts are what an agent sees of its server and its brick.
type Facts struct {
	Settings *Settings `json:"settings,omitempty"`
	Version  string    `json:"version,omitempty"`
	// Running means that glusterd has a process, and Silence is why it does not answer, or misleads those who ask.
	Running   bool   `json:"running,omitempty"`
	Silence   string `json:"silence,omitempty"`
	OpVersion int    `json:"opVersion,omitempty"`
	// Connected and Rejected name peers.
	Connected []string `json:"connected,omitempty"`
	Rejected  []string `json:"rejected,omitempty"`
	Volume    *Volume  `json:"volume,omitempty"`

	// Path is the brick that this disk offers. It is new whenever the files are gone, so the volume then lists another.
	Path string `json:"path"`
	// HasFiles means that Path has been served.
	HasFiles bool `json:"hasFiles,omitempty"`
	// Filling means that Path takes the place of a lost brick, and that the agent has not heard that it has all files.
	Filling bool `json:"filling,omitempty"`
	// Anchored means that the directories of the volume's only set are fit for a second set. Unanchored is why they cannot be made so.
	Anchored   bool   `json:"anchored,omitempty"`
	Unanchored string `json:"unanchored,omitempty"`
	// Offline is why the brick does not serve. It is empty when it does, and has for Uptime.
	Offline string        `json:"offline,omitempty"`
	Uptime  time.Duration `json:"uptime,omitempty"`
	// WritesWait means that the brick serves, but quotad, which it asks before each write, does not.
	WritesWait bool `json:"writesWait,omitempty"`
	// QuotadHeldUp means that quotad is alive, and waits for some brick.
	QuotadHeldUp bool `json:"quotadHeldUp,omitempty"`
	// Unfindable means that the brick serves the clients that it has, but glusterd leads no new one to it.
	Unfindable bool `json:"unfindable,omitempty"`
	// Clients are the IPs, other than members', that are connected to the brick.
	Clients []string `json:"clients,omitempty"`
	// Used is in bytes, by the quota's accounting.
	Used  int64 `json:"used,omitempty"`
	Heals Heals `json:"heals,omitzero"`

	Rebalance Rebalance `json:"rebalance,omitzero"`
	// Busy means that an order is under way. Failed is the last one, if that failed.
	Busy   bool     `json:"busy,omitempty"`
	Failed *Failure `json:"failed,omitempty"`
}

// Heals are the changes that one brick has, and knows others to lack.
type Heals struct {
	// Pending counts files and directories, and Behind counts them by the index of each brick that lacks them.
	Pending int         `json:"pending,omitempty"`
	Behind  map[int]int `json:"behind,omitempty"`
	// Outdated has the IDs of the first files of which each brick lacks writes.
	Outdated map[int][]string `json:"outdated,omitempty"`
	// Marked are the bricks that are noted to lack everything.
	Marked     []int `json:"marked,omitempty"`
	SplitBrain int   `json:"splitBrain,omitempty"`
}

// Rebalance is one member's part in the last one.
type Rebalance struct {
	ID      string `json:"id,omitempty"`
	Running bool   `json:"running,omitempty"`
	Done    bool   `json:"done,omitempty"`
}
