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
}

func (p *promise) acknowledge(write int) { p.acknowledged, p.owed = write, write }

// read is a client's finding that the file ends with the given write.
func (m *model) read(promised *promise, last int) {
	accepted := m.world.LossAccepted()
	switch {
	case last >= promised.acknowledged:
	case last < promised.owed:
		m.world.Failf("writes lost: a file is served up to write %d, and %d is owed", last, promised.owed)

	case accepted == promised.spent:
		m.world.Failf("loss hidden: a file is served without write %d, and nobody accepted that", promised.acknowledged)
	default:
		m.world.Tally["writes lost with consent"]++
	}
	*promised = promise{last, last, accepted}
}

// excuse follows the loss of a volume that was not Drover's doing.
func (m *model) excuse() {
	for number := range m.promises {
		for file := range filesPerSet {
			var left replicaSet
			for _, d := range m.disks {
				if d.hasFiles && d.index/brick.Copies == number && !d.volume.Condemned() {
					left[d.index%brick.Copies] = &peer{disk: d}
				}
			}
			m.promises[number][file].excuse(left, file)
		}
	}
}

// excuse owes the freshest copy that is left.
func (p *promise) excuse(left replicaSet, file int) {
	freshest := 0
	for _, a := range left.all() {
		freshest = max(freshest, a.disk.files[file].last)
	}
	p.owed = min(p.owed, freshest)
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
