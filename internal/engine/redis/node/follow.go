package node

import (
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/follow"
)

// A server follows a source as the replica of a stand-in: a made-up primary, whose address is a port of the member's own agent.
// So it copies as fast as any replica, expires no key by itself, and the cut-over is a failover from the stand-in to a member.

// FeedPort is where the agent plays the stand-in, on loopback.
const FeedPort = 6381

const standInPrefix = "ffffffffffffffffffffffffffffffff"

// StandIn is the node ID that stands for one of the source's shards.
func StandIn(shard int) string { return fmt.Sprintf("%s%08x", standInPrefix, shard) }

// StandInEpoch is that of its claim to the shard's slots.
func StandInEpoch(shard int) uint64 { return uint64(shard) + 1 }

// StandInBusPort is where it answers pings, on loopback.
func StandInBusPort(shard int) int { return 17000 + shard }

// IsStandIn reports whether a node ID is no server's.
func IsStandIn(id string) bool { return strings.HasPrefix(id, standInPrefix) }

// Follow is what a member is to do about the source.
type Follow struct {
	// Shards are the slots of each of the source's, and Shard is the index of this member's. Neither counts once the cluster is Open.
	Shards []slots.Set `json:"shards,omitempty"`
	Shard  int         `json:"shard,omitempty"`
	// Fence, unless 0, is to be kept on the source. Lift, unless 0, is one that is to be taken off.
	Fence int `json:"fence,omitempty"`
	Lift  int `json:"lift,omitempty"`
	// Open means that nothing more may be taken from the source. Fence then goes for all of its shards.
	Open bool `json:"open,omitempty"`
}

// Copies reports whether the member is to be the replica of a stand-in.
func (f *Follow) Copies() bool { return f != nil && !f.Open }

// Equal reports whether both ask the same.
func (f *Follow) Equal(other *Follow) bool {
	if f == nil || other == nil {
		return f == other
	}
	return slices.EqualFunc(f.Shards, other.Shards, slots.Set.Equal) && f.Shard == other.Shard && f.Fence == other.Fence && f.Lift == other.Lift && f.Open == other.Open
}

// Upstream is what an agent has last seen of the source.
type Upstream struct {
	follow.Sight
	// Shards and Software are found only before the member's first settings.
	Shards   []slots.Set `json:"shards,omitempty"`
	Software Software    `json:"software,omitzero"`

	// Outgrown means that the Fault is this pod's version, image or memory.
	Outgrown bool `json:"outgrown,omitempty"`
	// InStep means that the server applies the stream of the source's present primary, and Lag is the bytes that are left.
	InStep bool  `json:"inStep,omitempty"`
	Lag    int64 `json:"lag,omitempty"`

	// Drained is the Fence that was just seen on the source, if the server has applied all from before that look.
	Drained     int    `json:"drained,omitempty"`
	FenceLasts  bool   `json:"fenceLasts,omitempty"`
	Unfenceable string `json:"unfenceable,omitempty"`
	// Lifted is the Lift that is known to be off the source.
	Lifted int `json:"lifted,omitempty"`
	// FenceLostAt, in Unix seconds, is when the source was last found unfenced after the opening.
	FenceLostAt int64 `json:"fenceLostAt,omitempty"`
}

// Software is a server's distribution and version.
type Software struct {
	Valkey  bool   `json:"valkey,omitempty"`
	Version string `json:"version,omitempty"`
}

func (s Software) String() string {
	if s.Valkey {
		return "Valkey " + s.Version
	}
	return "Redis " + s.Version
}

// CannotCopy says why a server with this software could not load the snapshots of another or apply its commands, or is empty.
func (s Software) CannotCopy(source Software) string {
	major, minor := source.series()
	switch shared := !source.AtLeast(7, 3); {
	case s.Valkey != source.Valkey && !shared:
		return fmt.Sprintf("the source runs %s, whose RDB version %s cannot read; the two share a format only up to 7.2, so change distribution", source, s)
	case !s.AtLeast(major, minor):
		return fmt.Sprintf("the source runs %s, whose RDB version or commands are newer than those of %s; raise version", source, s)
	}
	return ""
}

// CannotBeFenced says why a source with this software would go on taking writes behind a fence, or is empty.
func (s Software) CannotBeFenced() string {
	patch := number(s.Version[strings.LastIndexByte(s.Version, '.')+1:])
	if s.AtLeast(6, 3) || s.AtLeast(6, 2) && patch >= 7 {
		return ""
	}
	return fmt.Sprintf("the source runs %s, and before 6.2.7 scripts write whatever min-replicas-to-write says", s)
}

// AtLeast reports whether it is the given version or a later one.
func (s Software) AtLeast(major, minor int64) bool {
	first, second := s.series()
	return first > major || first == major && second >= minor
}

func (s Software) series() (major, minor int64) {
	first, rest, _ := strings.Cut(s.Version, ".")
	second, _, _ := strings.Cut(rest, ".")
	return number(first), number(second)
}

// FenceUser is the ACL user by whose presence a cluster that takes over fences one of Drover's. It can never log in.
// Its key pattern is the number of the fence, and the agent adds FenceNoted once its server refuses writes for good.
const FenceUser, FenceNoted = "drover-fence", "&noted"

// FenceIn reads the reply to ACL LIST. The fence is 0 when there is none.
func FenceIn(users []string) (fence int, noted bool) {
	for _, line := range users {
		if rules, found := strings.CutPrefix(line, "user "+FenceUser+" "); found {
			_, pattern, _ := strings.Cut(rules, "~")
			pattern, _, _ = strings.Cut(pattern, " ")
			return int(number(pattern)), strings.Contains(rules, FenceNoted)
		}
	}
	return 0, false
}
