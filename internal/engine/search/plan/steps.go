package plan

import (
	"fmt"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/proof"
)

// Configure gives an agent its settings. The logins are filled in when the step runs, so no plan holds them.
type Configure struct {
	lifecycle.Target
	Settings node.Settings
	// What names the part that changes.
	What string
}

// About describes the step.
func (c Configure) About() lifecycle.About { return lifecycle.AboutConfigure(c.Name, c.What) }

// Certify issues the certificates of a node and of its agent.
type Certify struct {
	lifecycle.Target
	Wanted, Given pki.Issued
}

// About describes the step.
func (c Certify) About() lifecycle.About {
	return lifecycle.About{Reason: "IssueCertificate", Message: "issuing certificates to " + c.Name, Member: c.Name}
}

// Abandon goes on without a lost shard's data. The agent first checks that it is still lost.
type Abandon struct {
	Master  lifecycle.Target
	Shard   node.Abandonment
	Consent proof.Proof
}

// About describes the step.
func (a Abandon) About() lifecycle.About {
	message := fmt.Sprintf("starting the lost %s from a stale copy, or empty", a.Shard.Shard)
	return lifecycle.About{Reason: "AbandonShard", Message: message, Member: a.Master.Name, Destructive: true}
}

// Rescue has the data nodes keep and salvage what they have of lost shards. As one of the master's steps, it holds up Abandon until it succeeds.
type Rescue struct {
	Master  string
	Holders []lifecycle.Target
	Lost    []node.LostShard
}

// About describes the step.
func (r Rescue) About() lifecycle.About {
	return lifecycle.About{Reason: "Salvage", Message: "keeping and salvaging what is left of the lost shards", Member: r.Master, Destructive: true}
}

func locate(m *member, seeds []string) lifecycle.Step {
	return lifecycle.Tell(m.Target(), node.Locate, seeds, lifecycle.About{Reason: "Locate", Message: "telling " + m.Name + " where the masters are", Routine: true})
}

// allocate begins or ends the drain of members, which hold so many copies of shards.
func allocate(master lifecycle.Target, allocation node.Allocation, draining []string, copies int) lifecycle.Step {
	message := "ending the drain"
	if len(draining) > 0 {
		message = "draining " + strings.Join(draining, ", ")
	}
	return lifecycle.Tell(master, node.Allocate, allocation, lifecycle.About{Reason: "Drain", Message: message, Moves: lifecycle.Moves{Count: copies, Of: "shards"}})
}

func excludeVoter(master lifecycle.Target, name, id string) lifecycle.Step {
	return lifecycle.Tell(master, node.ExcludeVoters, []string{id}, lifecycle.About{Reason: "ExcludeVoter", Message: "taking the vote from " + name})
}

// readmitVoters clears the exclusions, of which a cluster has room for only ten.
func readmitVoters(master lifecycle.Target) lifecycle.Step {
	return lifecycle.Tell(master, node.ReadmitVoters, protocol.Nothing{}, lifecycle.About{Reason: "ClearVotingExclusions", Message: "clearing the voting exclusions"})
}

// condemn has the cluster count a copy that does not start as corrupt, and turn to another.
func condemn(m *member, failed node.FailedCopy) lifecycle.Step {
	message := fmt.Sprintf("marking the copy of %s on %s as corrupt", failed.Shard, m.Name)
	return lifecycle.Tell(m.Target(), node.Condemn, failed, lifecycle.About{Reason: "CondemnCopy", Message: message, Routine: true})
}
