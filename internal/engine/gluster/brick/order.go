package brick

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Action is a kind of change to the volume.
type Action string

// The actions.
const (
	Create         Action = "Create"
	Start          Action = "Start"
	EnableQuota    Action = "EnableQuota"
	SetOptions     Action = "SetOptions"
	ResetOption    Action = "ResetOption"
	AddBricks      Action = "AddBricks"
	ReplaceBrick   Action = "ReplaceBrick"
	StartRebalance Action = "StartRebalance"
	StopRebalance  Action = "StopRebalance"
)

// Order is one change to the volume.
type Order struct {
	Action Action `json:"action"`
	// Version is that of the definition which the order was planned from, or 0 for none. An agent that has another refuses.
	Version int `json:"version"`
	// Bricks are the new ones. For ReplaceBrick, they are the old and the new one.
	Bricks []Brick `json:"bricks,omitempty"`
	// Options has one entry for ResetOption.
	Options map[string]string `json:"options,omitempty"`
	// NeedsMark makes the agent refuse a ReplaceBrick unless its own brick has that one Marked.
	NeedsMark bool `json:"needsMark,omitempty"`
}

// Failure is how an order went wrong.
type Failure struct {
	Order Order  `json:"order"`
	Cause string `json:"cause"`
	// Rejected means that glusterd does not take an option.
	Rejected bool `json:"rejected,omitempty"`
}

// Equal reports whether both orders ask for the same.
func (o Order) Equal(other Order) bool {
	return o.Action == other.Action && o.Version == other.Version && slices.Equal(o.Bricks, other.Bricks) && maps.Equal(o.Options, other.Options)
}

// String words the order for Events and status.
func (o Order) String() string {
	var hosts []string
	for _, brick := range o.Bricks {
		hosts = append(hosts, brick.Host)
	}
	members, options := strings.Join(slices.Compact(hosts), ", "), strings.Join(slices.Sorted(maps.Keys(o.Options)), ", ")
	switch o.Action {
	case Create:
		return "creating the volume on " + members
	case Start:
		return "starting the volume"
	case EnableQuota:
		return "turning on size limits"
	case SetOptions:
		return "setting " + options
	case ResetOption:
		return "resetting " + options
	case AddBricks:
		return "adding " + members + " to the volume"
	case ReplaceBrick:
		return "giving " + members + " a new brick"
	case StartRebalance:
		return "starting to spread the files over all members"
	case StopRebalance:
		return "stopping the rebalance, so that a member can be rebuilt"
	}
	return fmt.Sprintf("the unknown action %q", o.Action)
}
