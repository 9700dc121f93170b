package glustersim

import (
	"slices"

	"drover.dev/drover/internal/engine/gluster/brick"
)

// promise is what clients have been told of one file.
type promise struct {
	acknowledged int
	// owed falls behind it only when faults destroy every copy: to what the freshest survivor has.
	owed int
	// spent is the last acceptance of a loss that came before the file was last read, and so does not cover it.
	spent string
	// exposed means that a volume was lost while another copy was stale, and that no heal has mended both since.
	exposed bool
}

func (p *promise) acknowledge(write int) { p.acknowledged, p.owed = write, write }

// read is a client's finding that the file ends with the given write.
func (m *model) read(promised *promise, last int) {
	accepted := m.world.LossAccepted()
	switch {
	case last >= promised.acknowledged:
	case last < promised.owed:
		m.world.Failf("writes lost: a file is served up to write %d, and %d is owed", last, promised.owed)
	case m.forgetful && promised.exposed: // The guarantees name this: only the record knew that a member was incomplete.
		m.world.Tally["loss unnoticed with no record"]++
	case accepted == promised.spent:
		m.world.Failf("loss hidden: a file is served without write %d, and nobody accepted that", promised.acknowledged)
	default:
		m.world.Tally["writes lost with consent"]++
	}
	*promised = promise{last, last, accepted, promised.exposed}
}

// excuse follows the loss of a volume that was not Drover's doing.
func (m *model) excuse() {
	for number := range m.promises {
		for file := range filesPerSet {
			var left replicaSet
			for _, d := range m.disks {
				if d.hasFiles && d.index/brick.Copies == number && !d.volume.Condemned() {
					left[d.index%brick.Copies] = &agent{disk: d}
				}
			}
			m.promises[number][file].excuse(left, file)
		}
	}
}

// excuse owes the freshest copy that is left. Of copies that disagree, Gluster serves either once a new brick gives it a quorum.
func (p *promise) excuse(left replicaSet, file int) {
	freshest, stalest := 0, p.acknowledged
	for _, a := range left.all() {
		freshest, stalest = max(freshest, a.disk.files[file].last), min(stalest, a.disk.files[file].last)
	}
	p.exposed = p.exposed || stalest < freshest
	if p.owed = min(p.owed, freshest); left.split(file) {
		p.acknowledged, p.owed = stalest, min(p.owed, stalest)
	}
}

// tolerateStaleSurvivor allows the one loss that the guarantees name: a new brick gives a stale copy a quorum while the good one is away.
func (m *model) tolerateStaleSurvivor(promised *promise, reached replicaSet, file, last int) {
	current := reached.only(func(a *agent) bool { return a.disk.files[file].last >= promised.acknowledged })
	switch {
	case current.size() == brick.Copies:
		promised.exposed = false
	case promised.exposed && current.size() == 0 && reached.size() < brick.Copies:
		m.world.Tally["stale survivor served"]++
		promised.acknowledge(last)
	}
}

func (m *model) checkCopies(culprit string) {
	for number := range m.promises {
		for file, promised := range m.promises[number] {
			holds := func(d *disk) bool { return d.index/brick.Copies == number && d.files[file].last >= promised.owed }
			if promised.owed > 0 && !slices.ContainsFunc(m.disks, holds) {
				m.world.Failf("last copy destroyed: after %s, no disk holds write %d", culprit, promised.owed)
			}
		}
	}
}
