// Package lifecycle decides what to do with a cluster and what to say about it, for every engine.
// It is pure: a Snapshot goes in and a Plan comes out, with no I/O and no clock.
package lifecycle

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/tlsstage"
)

// Snapshot is one observation of a cluster.
type Snapshot struct {
	Name    string
	Now     time.Time
	Desired Desired
	Record  Record
	// Findings are the obstacles met before observing, such as a refused spec.
	Findings []Finding
	// SetRevisions tells, by group, which revision a pod would have if it were created now.
	SetRevisions map[string]string
	// Members are all that the record names, and any pod or claim left beyond them, in order.
	Members []*Member
	// Operations are the unfinished ones, oldest first.
	Operations []Operation
	// Restore is nil unless spec.restore is in force.
	Restore *RestoreWish
	// Rewind is nil unless an Operation Restore waits, and Continuous unless the spec has backup.continuous.
	Rewind     *Rewind
	Continuous *Continuous
	// Source is nil unless the spec has follow.
	Source *SourceWish
	// NewAgents says which pods with an outdated agent may restart for that now.
	NewAgents Delivery
	Backups   Backups
	// Jobs is the state of background work, by ID.
	Jobs map[string]JobState
	// Failures is the last error of each step that failed.
	Failures map[StepID]string
	// DoubtedFor is how long every plan has listed each of its Doubts.
	DoubtedFor map[string]time.Duration
}

// Desired is the accepted spec, in terms that all engines share.
type Desired struct {
	Groups []DesiredGroup
	// Distinct means that groups differ in more than their names, so none can stand in for one that is being removed.
	Distinct bool
	// Ephemeral holds for all groups.
	Ephemeral bool
	Paused    bool
	Stopped   bool
	// TLS is empty for an engine that cannot turn it on or off.
	TLS tlsstage.Stage
}

// DesiredGroup is a shard or node set as the spec wants it.
type DesiredGroup struct {
	Name       string
	Members    int
	Pod        PodInputs
	Memory     MemoryRule
	VolumeSize int64
	Ephemeral  bool
	// VolumeClass is empty for any, and VolumeLimit is 0 unless volumes grow by themselves.
	VolumeClass string
	VolumeLimit int64
	// VolumeFallback, for a size that Drover has chosen, is one of the user's to go by if the class makes none so small.
	VolumeFallback int64
	// LiveLimits are those that the server can follow with no restart.
	LiveLimits []corev1.ResourceName
	// HasSpare means that Members counts one that is there for a Move. Rigid means that the group cannot have one.
	HasSpare, Rigid bool
}

// MemoryRule is what an engine asks of the memory limit, in bytes.
type MemoryRule struct{ Least, Default int64 }

// Group returns what the spec wants of a group. One that it does not name has no members,
// and is kept alive like the first until it can go.
func (d *Desired) Group(name string) DesiredGroup {
	for _, group := range d.Groups {
		if group.Name == name {
			return group
		}
	}
	leaving := d.Groups[0]
	leaving.Name, leaving.Members, leaving.HasSpare = name, 0, false
	if d.Distinct {
		leaving.VolumeSize, leaving.VolumeClass, leaving.Ephemeral = 0, "", false
	}
	return leaving
}

// Member is one place in a group, with whatever is there now.
type Member struct {
	Name    string
	Group   string
	Ordinal int
	// Pod and Claim are nil when they do not exist.
	Pod   *Pod
	Claim *Claim
	// Obstacle is why Kubernetes cannot create or run the pod, if it has said so.
	Obstacle *Finding
	// Agent is nil when the agent gave no answer, and Silence then says why.
	Agent   *protocol.Report
	Silence string
	// Used is how many bytes its files take. It is nil unless the member AwaitsMeasure, and has answered.
	Used *int64
	// UnreadyFor is how long this operator has seen the member not ready.
	UnreadyFor time.Duration
}

// MemberName is the name of the pod at a place in a group.
func MemberName(cluster, group string, ordinal int) string {
	return fmt.Sprintf("%s-%s-%d", cluster, group, ordinal)
}

// Pod is what Kubernetes says of a member's pod.
type Pod struct {
	UID, IP, Revision string
	// Role is what its label says, for an engine whose Services select by it.
	Role string
	// Running is true when the engine's container is.
	Running, Ready, Terminating bool
	// Agent identifies the one that it was made with. AgentOutdated means that its successor would get another.
	Agent         string
	AgentOutdated bool
	// RestartAsked means that it is from before a kubectl rollout restart of its StatefulSet.
	RestartAsked bool
	// EndedAt is when the kubelet last saw the engine's container end, by its node's clock and rounded down, or zero.
	EndedAt time.Time
	// OOMKilledAt is when the engine's container last ended for lack of memory, if that was its last end.
	OOMKilledAt time.Time
	// MemoryLimit is that of the engine's container in bytes, or 0.
	MemoryLimit int64
	Sizing      Sizing
	// MustSpread means that the scheduler keeps it off a node that has more of its group than another.
	MustSpread bool
	// Node has no name until the pod is scheduled.
	Node Node
}

// Node is what Kubernetes says of a pod's node.
type Node struct {
	Name, Zone string
	// Address is how clients outside Kubernetes reach it.
	Address  string
	Cordoned bool
	// Silent means that it has stopped reporting, which proves nothing about its pods.
	Silent bool
	// Gone means that a person has deleted it or declared it out of service, so its pods are known to have stopped.
	Gone bool
}

// Claim is what Kubernetes says of a member's volume.
type Claim struct {
	UID                string
	Bound, Terminating bool
	// Requested and Capacity are in bytes.
	Requested, Capacity int64
	Class               string
	// Fixed means that it is too small, and its class does not let it grow.
	Fixed bool
	// Resizing is Kubernetes' account of an expansion under way.
	Resizing string
	// Stranded means that only a node that is gone could mount it.
	Stranded bool
}

// Operation is a person's request.
type Operation struct {
	v1.OperationSpec
	UID, Name string
	Created   time.Time
}

// JobState is how a background job is doing.
type JobState struct {
	// Step describes the one that the job runs.
	Step          About
	Running, Done bool
	// Err is why its last attempt failed.
	Err string
	// Reason is set when that was an ObstacleError.
	Reason string
	// Lasting means that only a person can mend that.
	Lasting bool
}

// Member returns the member of that name, or nil.
func (s *Snapshot) Member(name string) *Member {
	for _, member := range s.Members {
		if member.Name == name {
			return member
		}
	}
	return nil
}

// Retired reports whether the member has been taken out of the cluster, and only its remains are left.
func (s *Snapshot) Retired(m *Member) bool { return m.Ordinal >= s.Record.Group(m.Group).Members }

// Leaving reports whether the spec has no place for the member.
func (s *Snapshot) Leaving(m *Member) bool { return m.Ordinal >= s.Desired.Group(m.Group).Members }

// AwaitsSeries reports whether the member runs another series than the spec's, and so cannot judge the spec's config.
func (s *Snapshot) AwaitsSeries(m *Member, health *Health) bool {
	runs := health.Members[m.Name].Release
	return runs.Version != "" && runs.CompareSeries(s.Desired.Group(m.Group).Pod.Release) != 0
}

// Ephemeral reports whether a group keeps its data only as long as its pods.
func (s *Snapshot) Ephemeral(group string) bool {
	return s.Desired.Ephemeral || s.Record.Group(group).Ephemeral
}

// BeingReplaced reports whether an Operation or a Move has begun to replace the member's volume.
func (s *Snapshot) BeingReplaced(m *Member) bool {
	return s.Vacating(m) || slices.ContainsFunc(s.Operations, func(operation Operation) bool {
		volume := s.Record.Operations[operation.UID][m.Name]
		return operation.Type == v1.OperationReplaceMember && volume != "" && volume == s.Volume(m)
	})
}

// Volume identifies where the member keeps its data. It is empty when there is no such place.
func (s *Snapshot) Volume(m *Member) string {
	switch {
	case s.Ephemeral(m.Group) && m.Pod != nil:
		return m.Pod.UID
	case !s.Ephemeral(m.Group) && m.Claim != nil:
		return m.Claim.UID
	}
	return ""
}

// Staying reports whether the member's pod exists and is not on its way out.
func (m *Member) Staying() bool { return m.Pod != nil && !m.Pod.Terminating }
