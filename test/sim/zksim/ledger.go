package zksim

import "slices"

// ledger is what clients have been promised.
type ledger struct {
	// acknowledged is the last write that a client heard of.
	acknowledged mark
	// owed falls behind it only when faults destroy every copy: to what the freshest survivor has.
	owed mark
	// spent is the last acceptance of a loss that came before that write, and so does not cover it.
	spent string
}

// acknowledge is a leader's word to its clients that its log is safe.
func (m *model) acknowledge(leader *server) {
	log, accepted := leader.disk.log, m.world.LossAccepted()
	switch {
	case !log.holds(m.ledger.owed):
		m.world.Failf("writes lost: %s commits %s, and lacks %s", leader.pod.Name, log, m.ledger.owed)
	case log.holds(m.ledger.acknowledged):
	case accepted == m.ledger.spent:
		m.world.Failf("loss hidden: %s serves without %s, and nobody accepted that", leader.pod.Name, m.ledger.acknowledged)
	default:
		m.world.Tally["writes lost with consent"]++
	}
	m.ledger = ledger{log, log, accepted}
}

// excuse follows the loss of a volume that was not Drover's doing.
func (m *model) excuse() {
	var best mark
	for _, d := range m.disks {
		if kept := d.log.shared(m.ledger.owed); !d.volume.Condemned() && !d.spoilt && kept.holds(best) {
			best = kept
		}
	}
	m.ledger.owed = best
}

func (m *model) checkCopies(culprit string) {
	for _, d := range m.disks {
		if d.removals != d.Removals() && !slices.ContainsFunc(m.servers, func(s *server) bool { return s.disk == d }) {
			_ = m.readData(d) // What was read before any error counts.
		}
	}
	owed := m.ledger.owed
	if owed.reign != nil && !slices.ContainsFunc(m.disks, func(d *disk) bool { return d.log.holds(owed) }) {
		m.world.Failf("last copy destroyed: after %s, no disk holds %s", culprit, owed)
	}
}
