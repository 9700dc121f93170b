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
)

// Target is a member as it was observed.
type Target struct{ Name, IP string }

// Fleet reaches the agents of one cluster. It holds the secrets, which no plan does.
type Fleet interface {
	// Configure fills in the hash of the password.
	Configure(ctx context.Context, target Target, settings node.Settings) error
	Certify(ctx context.Context, target Target, wanted pki.Issued) error
	Locate(ctx context.Context, target Target, seeds []string) error
	Allocate(ctx context.Context, master Target, allocation node.Allocation) error
	ExcludeVoters(ctx context.Context, master Target, ids []string) error
	ReadmitVoters(ctx context.Context, master Target) error
	Abandon(ctx context.Context, master Target, shard node.Abandonment) error
}

// Step is one call of a Fleet.
type Step struct {
	about lifecycle.About
	call  func(context.Context, Fleet) error
}

// About describes the step.
func (s Step) About() lifecycle.About { return s.about }

// Run does the step.
func (s Step) Run(ctx context.Context, fleet Fleet) error { return s.call(ctx, fleet) }

func about(reason string, target Target, format string, args ...any) lifecycle.About {
	return lifecycle.About{Reason: reason, Member: target.Name, Message: fmt.Sprintf(format, args...)}
}

// Configure gives an agent its settings. What names the part that changes.
func Configure(target Target, settings node.Settings, what string) Step {
	return Step{about("Configure", target, "giving %s %s", target.Name, what),
		func(ctx context.Context, fleet Fleet) error { return fleet.Configure(ctx, target, settings) }}
}

// Certify issues a member's certificates.
func Certify(target Target, wanted pki.Issued) Step {
	return Step{about("IssueCertificate", target, "issuing certificates to %s", target.Name),
		func(ctx context.Context, fleet Fleet) error { return fleet.Certify(ctx, target, wanted) }}
}

// Locate tells an agent where the masters are.
func Locate(target Target, seeds []string) Step {
	step := Step{about("Locate", target, "telling %s where the masters are", target.Name),
		func(ctx context.Context, fleet Fleet) error { return fleet.Locate(ctx, target, seeds) }}
	step.about.Routine = true
	return step
}

// Allocate begins or ends the drain of members, which hold so many copies of shards.
func Allocate(master Target, allocation node.Allocation, draining []string, copies int) Step {
	message := "ending the drain"
	if len(draining) > 0 {
		message = "draining " + strings.Join(draining, ", ")
	}
	step := Step{about("Drain", master, "%s", message),
		func(ctx context.Context, fleet Fleet) error { return fleet.Allocate(ctx, master, allocation) }}
	step.about.Moves = lifecycle.Moves{Count: copies, Of: "shards"}
	return step
}

// ExcludeVoter takes the vote from a member.
func ExcludeVoter(master Target, name, id string) Step {
	return Step{about("ExcludeVoter", master, "taking the vote from %s", name),
		func(ctx context.Context, fleet Fleet) error { return fleet.ExcludeVoters(ctx, master, []string{id}) }}
}

// ReadmitVoters clears the exclusions, of which a cluster has room for only ten.
func ReadmitVoters(master Target) Step {
	return Step{about("ClearVotingExclusions", master, "clearing the voting exclusions"),
		func(ctx context.Context, fleet Fleet) error { return fleet.ReadmitVoters(ctx, master) }}
}

// Abandon goes on without a lost shard's data. The agent first checks that it is still lost.
func Abandon(master Target, shard node.Abandonment) Step {
	step := Step{about("AbandonShard", master, "starting the lost %s from a stale copy, or empty", shard.Shard),
		func(ctx context.Context, fleet Fleet) error { return fleet.Abandon(ctx, master, shard) }}
	step.about.Destructive = true
	return step
}
