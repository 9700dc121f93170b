package lifecycle

import (
	"fmt"
	"slices"

	"drover.dev/drover/internal/proof"
)

// A running cluster's volume is deleted only through Discard, and only with a proof that names its member:
//
//   - Empty: the claim was never provisioned, or the cluster has never held data.
//   - Served: other members serve all that it may hold, now. Each engine's Expendable says so. That lets a removed
//     member's volume go, one on a node that is gone, one that a person has deleted, and a stale Redis copy.
//   - Confirmed: a person gave the token of this very volume in ReplaceMember, or of this very loss in AcceptDataLoss.
//
// The step is Destructive, so the controller plans it a second time from live reads, and it names the claim's UID.
// The volumes of a deleted cluster go only with deletionPolicy: Delete, in controller/deletion.go.

// Discard adds the steps that give a member a new, empty volume, if the proof holds for it.
func (p *Plan) Discard(m *Member, needless proof.Proof, force bool, why string) {
	if needless.Allows(m.Name) != nil {
		return
	}
	if m.Claim != nil && !m.Claim.Terminating {
		p.Do(DeleteClaim{m.Name, m.Claim.UID, why, needless})
	}
	if m.Staying() || m.Pod != nil && force {
		p.Do(DeletePod{Member: m.Name, UID: m.Pod.UID, Force: force, Why: why})
	}
}

// Deletes reports whether the plan so far deletes the member's pod or volume.
func (p *Plan) Deletes(member string) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.About().Destructive && step.About().Member == member })
}

// DeleteClaim deletes a member's volume.
type DeleteClaim struct {
	Member, UID, Why string
	Proof            proof.Proof
}

// About describes the step.
func (d DeleteClaim) About() About {
	return About{Reason: "DeleteVolume", Message: fmt.Sprintf("deleting the volume of %s: %s", d.Member, d.Why), Member: d.Member, Destructive: true}
}
