package member

import (
	"reflect"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// seal is what the agent has seen the server hold, and so expects to find on the volume again.
// The server itself starts without complaint from a log or a membership that was cut short.
type seal struct {
	// Applied is a committed zxid, which no leader can take back.
	Applied int64 `json:"applied,omitempty"`
	// Logged is where the log ended when the server stopped. It is 0 while that runs, since a leader may truncate the log.
	Logged int64 `json:"logged,omitempty"`

	CurrentEpoch  int64           `json:"currentEpoch,omitempty"`
	AcceptedEpoch int64           `json:"acceptedEpoch,omitempty"`
	Membership    peer.Membership `json:"membership,omitzero"`
}

func (d *disk) sealed() seal {
	d.sealing.Lock()
	defer d.sealing.Unlock()
	return d.seal
}

// reseal changes the seal. One that the disk has no room for goes, if the old one would claim too much.
func (d *disk) reseal(change func(*seal)) {
	d.sealing.Lock()
	defer d.sealing.Unlock()
	before := d.seal
	switch change(&d.seal); {
	case d.seal.Applied < before.Applied, d.seal.Logged < before.Logged:
		if d.sealOn.Write(d.seal) != nil {
			_ = d.sealOn.Remove()
		}
	case !reflect.DeepEqual(before, d.seal):
		_ = d.sealOn.Jot(d.seal)
	}
}

// follow raises the seal to what is there now.
func (d *disk) follow(applied, logged int64) {
	membership, _ := d.committed()
	current, accepted := d.epoch(currentEpoch), d.epoch(acceptedEpoch)
	d.reseal(func(s *seal) {
		s.Applied, s.Logged, s.Membership = max(s.Applied, applied), max(s.Logged, logged), s.Membership.Newer(membership)
		s.CurrentEpoch, s.AcceptedEpoch = max(s.CurrentEpoch, min(current, accepted)), max(s.AcceptedEpoch, accepted)
	})
}

// forgetData comes before the server's data is changed on purpose.
func (d *disk) forgetData() {
	d.reseal(func(s *seal) { *s = seal{Membership: s.Membership} })
}
