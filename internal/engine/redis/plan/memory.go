package plan

import (
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/lifecycle"
)

// memory is the engine's part of the record.
type memory struct {
	Shards map[string]*shardMemory `json:"shards,omitempty"`
	// Moves may have begun. A failover drops the servers' own markers, so only this list is sure.
	Moves []move `json:"moves,omitempty"`
	// Resharding is the size of the change under way, for the progress in status.
	Resharding resharding `json:"resharding,omitzero"`
	Bus        busKind    `json:"bus,omitempty"`
}

type shardMemory struct {
	// Nodes tells who each member was when it last answered, so that a silent member differs from a lost one.
	Nodes map[string]identity `json:"nodes,omitempty"`
	// Primary is the one node that the operator confirms, and Epoch the least with which it leads.
	Primary string `json:"primary,omitempty"`
	Epoch   uint64 `json:"epoch,omitempty"`
	// Alone means that Primary may be taking writes with no replica's word, so none may be promoted while it could be running.
	Alone bool `json:"alone,omitempty"`
	// Former is the primary before it.
	Former string `json:"former,omitempty"`
	// Deposed is the primary that the operator last replaced, until that one has been heard from.
	Deposed string `json:"deposed,omitempty"`
	// Fencing means that Primary is being replaced. Round counts the attempts.
	Fencing bool `json:"fencing,omitempty"`
	Round   int  `json:"round,omitempty"`
	// Behind tells, in Unix milliseconds, when the primary was seen taking writes that a member did not get.
	Behind map[string]int64 `json:"behind,omitempty"`
	// Heir names the member that is to succeed the stand-in, while the cluster follows a source.
	Heir string `json:"heir,omitempty"`
	// Promised are the slots that Primary is to be given, at bootstrap or after a loss.
	Promised slots.Set `json:"claim,omitempty"`
}

type identity struct {
	// ID is the node ID, empty for a member that has never started on this volume.
	ID     string `json:"id,omitempty"`
	Volume string `json:"volume,omitempty"`
	// Unknown means that the record was lost, and this member has not answered since.
	Unknown bool `json:"unknown,omitempty"`
}

type move struct {
	From   string    `json:"from"`
	To     string    `json:"to"`
	Slots  slots.Set `json:"slots"`
	Atomic bool      `json:"atomic,omitempty"`
	// Goal is the number of shards that the move serves; 0 for one that Drover did not begin.
	Goal int `json:"goal,omitempty"`
}

type resharding struct {
	Goal  int `json:"goal"`
	Total int `json:"total"`
}

// unknownPrimary stands for a primary that the lost record named.
const unknownPrimary = "unknown"

func recall(s *lifecycle.Snapshot) (*memory, error) {
	m := &memory{Shards: map[string]*shardMemory{}}
	if s.Record.Engine != nil || !s.Record.Bootstrapped {
		return m, lifecycle.Recall(&s.Record, m)
	}
	for _, member := range s.Members {
		if m.Shards[member.Group] == nil {
			m.Shards[member.Group] = &shardMemory{Primary: unknownPrimary, Nodes: map[string]identity{}}
		}
		m.Shards[member.Group].Nodes[member.Name] = identity{Volume: s.Volume(member), Unknown: true}
	}
	return m, nil
}

func (s *shardMemory) lead(id string, epoch uint64) {
	if id != s.Primary {
		s.Former, s.Primary, s.Epoch, s.Fencing, s.Alone, s.Behind = s.Primary, id, epoch, false, false, nil
	}
}
