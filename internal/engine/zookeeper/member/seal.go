package member

import (
	"reflect"
	"time"

	"drover.dev/drover/internal/engine/zookeeper/peer"
)

// sealSyncInterval bounds what a power cut takes from the seal. Each sync competes with those of the server's log.
const sealSyncInterval = 5 * time.Second

// seal is what the agent has seen the server hold, and so expects to find on the volume again.
// The server itself starts without complaint from a log or a membership that was cut short.
type seal struct {
	// Applied is a committed zxid, which no leader can take back.
	Applied int64 `json:"applied,omitempty"`
	// Logged is where the log ended when the server stopped. It is 0 while that runs, since a leader may truncate the log.
	Logged int64 `json:"logged,omitempty"`

	// Before holds where the data ended before each log that begins an epoch, by that log's first zxid. Zxids alone show no gap there.
	Before map[int64]int64 `json:"before,omitempty"`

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
	case reflect.DeepEqual(before, d.seal):
	case time.Since(d.syncedAt) < sealSyncInterval && d.seal.Applied>>32 == before.Applied>>32:
		_ = d.sealOn.Jot(d.seal)
	default:
		_, d.syncedAt = d.sealOn.Write(d.seal), time.Now()
	}
}

// follow raises the seal to what is there now.
func (d *disk) follow(applied, logged int64) {
	membership, _ := d.committed()
	current, accepted := d.epoch(currentEpoch), d.epoch(acceptedEpoch)
	before := d.endsOfEpochs()
	d.reseal(func(s *seal) {
		s.Before = before
		s.Applied, s.Logged, s.Membership = max(s.Applied, applied), max(s.Logged, logged), s.Membership.Newer(membership)
		s.CurrentEpoch, s.AcceptedEpoch = max(s.CurrentEpoch, min(current, accepted)), max(s.AcceptedEpoch, accepted)
	})
}

// endsOfEpochs reads each only once. It is final, since a leader commits all earlier epochs before it proposes anything.
func (d *disk) endsOfEpochs() (ends map[int64]int64) {
	files, err := d.dataFiles()
	known := d.sealed().Before
	if err != nil {
		return known
	}
	for i, log := range files {
		if !log.isLog || !beginsEpoch(log.zxid) {
			continue
		}
		end, sealed := known[log.zxid]
		for _, earlier := range files[i+1:] {
			if sealed || earlier.zxid >= log.zxid {
				continue
			}
			if end = max(end, earlier.zxid); earlier.isLog {
				logged, _ := d.endOfLog(earlier.name) // One that cannot be read is found before the next start.
				end, sealed = max(end, min(logged, log.zxid-1)), true
			}
		}
		if ends == nil {
			ends = map[int64]int64{}
		}
		ends[log.zxid] = end
	}
	return ends
}

// forgetData comes before the server's data is changed on purpose.
func (d *disk) forgetData() {
	d.reseal(func(s *seal) { *s = seal{Membership: s.Membership} })
}
