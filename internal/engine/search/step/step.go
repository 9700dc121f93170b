// Package step holds the actions on a search cluster. They reach it only through Fleet,
// so the simulation runs the same code as the operator.
package step

import (
	"context"
	"fmt"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/proof"
)

// Fleet reaches the agents of one cluster. It holds the secrets, which no plan does.
type Fleet interface {
	// Configure fills in the hash of the password.
	Configure(ctx context.Context, target lifecycle.Target, settings node.Settings) error
	Certify(ctx context.Context, target lifecycle.Target, wanted pki.Issued) error
	Locate(ctx context.Context, target lifecycle.Target, seeds []string) error
	Condemn(ctx context.Context, target lifecycle.Target, failed node.FailedCopy) error
	Rescue(ctx context.Context, target lifecycle.Target, lost []node.LostShard) error
	Allocate(ctx context.Context, master lifecycle.Target, allocation node.Allocation) error
	ExcludeVoters(ctx context.Context, master lifecycle.Target, ids []string) error
	ReadmitVoters(ctx context.Context, master lifecycle.Target) error
	Abandon(ctx context.Context, master lifecycle.Target, shard node.Abandonment) error
}

// Configure gives an agent its settings. What names the part that changes.
func Configure(target lifecycle.Target, settings node.Settings, what string) lifecycle.Call[Fleet] {
	about := lifecycle.AboutConfigure(target.Name, what)
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Configure(ctx, target, settings) })
}

// Certify issues a member's certificates.
func Certify(target lifecycle.Target, wanted pki.Issued) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "IssueCertificate", Message: "issuing certificates to " + target.Name, Member: target.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Certify(ctx, target, wanted) })
}

// Locate tells an agent where the masters are.
func Locate(target lifecycle.Target, seeds []string) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Locate", Message: "telling " + target.Name + " where the masters are", Member: target.Name, Routine: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Locate(ctx, target, seeds) })
}

// Allocate begins or ends the drain of members, which hold so many copies of shards.
func Allocate(master lifecycle.Target, allocation node.Allocation, draining []string, copies int) lifecycle.Call[Fleet] {
	message := "ending the drain"
	if len(draining) > 0 {
		message = "draining " + strings.Join(draining, ", ")
	}
	about := lifecycle.About{Reason: "Drain", Message: message, Member: master.Name, Moves: lifecycle.Moves{Count: copies, Of: "shards"}}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Allocate(ctx, master, allocation) })
}

// ExcludeVoter takes the vote from a member.
func ExcludeVoter(master lifecycle.Target, name, id string) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "ExcludeVoter", Message: "taking the vote from " + name, Member: master.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.ExcludeVoters(ctx, master, []string{id}) })
}

// ReadmitVoters clears the exclusions, of which a cluster has room for only ten.
func ReadmitVoters(master lifecycle.Target) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "ClearVotingExclusions", Message: "clearing the voting exclusions", Member: master.Name}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.ReadmitVoters(ctx, master) })
}

// Condemn has the cluster count a copy that does not start as corrupt, and turn to another.
func Condemn(target lifecycle.Target, failed node.FailedCopy) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "CondemnCopy", Message: fmt.Sprintf("marking the copy of %s on %s as corrupt", failed.Shard, target.Name), Member: target.Name, Routine: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error { return fleet.Condemn(ctx, target, failed) })
}

// Rescue has the data nodes keep and salvage what they have of lost shards. As one of the master's steps, it holds up Abandon until it succeeds.
func Rescue(master string, holders []lifecycle.Target, lost []node.LostShard) lifecycle.Call[Fleet] {
	about := lifecycle.About{Reason: "Salvage", Message: "keeping and salvaging what is left of the lost shards", Member: master, Destructive: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) (err error) {
		for i := 0; err == nil && i < len(holders); i++ {
			err = fleet.Rescue(ctx, holders[i], lost)
		}
		return err
	})
}

// Abandon goes on without a lost shard's data. The agent first checks that it is still lost.
func Abandon(master lifecycle.Target, shard node.Abandonment, consent proof.Proof) lifecycle.Call[Fleet] {
	message := fmt.Sprintf("starting the lost %s from a stale copy, or empty", shard.Shard)
	about := lifecycle.About{Reason: "AbandonShard", Message: message, Member: master.Name, Destructive: true}
	return lifecycle.NewCall(about, func(ctx context.Context, fleet Fleet) error {
		if err := consent.Allows(shard.String()); err != nil {
			return err
		}
		return fleet.Abandon(ctx, master, shard)
	})
}
