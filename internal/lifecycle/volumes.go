package lifecycle

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/proof"
)

// CheckVolumes refuses a size below that of a volume that exists. A size that never took effect can be taken back.
func CheckVolumes(desired *Desired, members []*Member) error {
	for _, m := range members {
		wanted := desired.Group(m.Group)
		if m.Claim == nil || !m.Claim.Bound || m.Ordinal >= wanted.Members {
			continue
		}
		if has := min(m.Claim.Requested, m.Claim.Capacity); wanted.VolumeSize < has {
			return fmt.Errorf("storage.size: the volume of %s has %s, and cannot shrink to %s", m.Name, Bytes(has), Bytes(wanted.VolumeSize))
		}
	}
	return nil
}

func (p *planner) resizeVolumes() {
	for _, m := range p.Members {
		claim, size := m.Claim, p.Desired.Group(m.Group).VolumeSize
		switch {
		case claim == nil || p.Retired(m) || size == 0:
		case claim.Terminating && (m.Agent == nil || !m.Agent.Disk.Full()): // A full one may need room before its data can leave.
		case !claim.Bound && claim.Requested > size && m.UnreadyFor > Patience:
			// Kubernetes lets nobody resize a claim that has no volume, and this one may never get one.
			p.Discard(m, proof.Empty(m.Name, proof.Look{Taken: true, FoundData: claim.Bound}), false, "it was never provisioned, and the spec now asks for less")
		case claim.Bound && claim.Capacity < size:
			if claim.Requested != size {
				p.Do(ResizeClaim{m.Name, claim.UID, size})
			}
			p.Report(v1.ReasonGrowing, "the volume of %s grows from %s to %s%s", m.Name, Bytes(claim.Capacity), Bytes(size), because(claim.Resizing))
		}
	}
}
