package lifecycle

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// A cluster with spec.follow begins as a copy of its source, in the source's shape, and takes no writes.
// It passes through the stages below. Only the step from Fencing back to Following ever leads backwards.

// Stage is how far a cluster has come in taking over from its source.
type Stage string

// The stages.
const (
	// StageFollowing has every member copy the source, which knows of them only as replicas.
	StageFollowing Stage = "Following"
	// StageFencing has the source refuse writes, while members apply its last ones.
	StageFencing Stage = "Fencing"
	// StageOpening makes members lead. It cannot be called off.
	StageOpening Stage = "Opening"
	// StageOpen is a cluster like any other, which keeps its source fenced for as long as the spec names it.
	StageOpen Stage = "Open"
)

// Following is the record's part for a cluster that began with spec.follow. It is replaced, and never changed in place.
type Following struct {
	Stage Stage `json:"stage"`
	// Groups is the source's shape, as it was when the copy began.
	Groups []FollowedGroup `json:"groups"`
	// Fence tells this cluster's fence on the source from any other. It is 0 in StageFollowing.
	Fence int `json:"fence,omitempty"`
	// FencedAt and FenceLostAt are in Unix seconds.
	FencedAt    int64 `json:"fencedAt,omitempty"`
	FenceLostAt int64 `json:"fenceLostAt,omitempty"`
	// Lift is the last Fence that was called off.
	Lift int `json:"lift,omitempty"`
	// Forced means that a person has agreed to go on without the parts of the source that cannot be followed.
	Forced bool `json:"forced,omitempty"`
	// Reached is how far the copy had got at the opening.
	Reached string `json:"reached,omitempty"`
}

// FollowedGroup is a group, with its share of the source in the engine's own notation.
type FollowedGroup struct {
	Name  string `json:"name"`
	Share string `json:"share,omitempty"`
}

// FollowHealth is an engine's account of how a cluster stands to its source.
type FollowHealth struct {
	// Wait is why the source should not be fenced yet.
	Wait string
	// CutOff is why some group cannot follow the source.
	CutOff string
	// Copies names the history that each group holds. It is nil unless all hold one.
	Copies []string
	// Reached says how far they have got.
	Reached string
	// LagBytes or LagTransactions is set while the lag is known.
	LagBytes, LagTransactions *int64
	// Undrained is why some group that is not cut off may lack a write from before the record's Fence.
	Undrained string
	// Unfenceable is why the source takes no fence, and FenceLasts means that the source has stored it.
	Unfenceable string
	FenceLasts  bool
}

// Follows reports whether the cluster is, or is about to be, a copy of a source.
func (s *Snapshot) Follows() bool {
	if following := s.Record.Following; following != nil {
		return following.Stage != StageOpen
	}
	return s.Source != nil && !s.Record.Bootstrapped
}

// MirrorSource puts the source's shape in place of the spec's, until the opening. While that is unknown, one group will do to ask.
func (s *Snapshot) MirrorSource() {
	if !s.Follows() {
		return
	}
	model := s.Desired.Groups[0]
	if s.Desired.Groups = []DesiredGroup{model}; s.Record.Following == nil {
		return
	}
	for _, group := range s.Record.Following.Groups[1:] {
		model.Name = group.Name
		s.Desired.Groups = append(s.Desired.Groups, model)
	}
}

// BeginFollowing fixes the shape. From now on the volumes may hold data.
func (p *Plan) BeginFollowing(groups []FollowedGroup) {
	p.Record.Following, p.Record.Bootstrapped = &Following{Stage: StageFollowing, Groups: slices.Clone(groups)}, true
	p.Do(Notef("Follow", "beginning to copy the source"))
}

// ChangeFollowing edits the record's Following.
func (p *Plan) ChangeFollowing(edit func(*Following)) {
	p.Record.Following = new(*p.Record.Following)
	edit(p.Record.Following)
}

// cutOverToken is empty unless a person has something to decide, and something to go on from.
func (s *Snapshot) cutOverToken(health *FollowHealth) string {
	if health == nil || health.CutOff == "" || health.Copies == nil {
		return ""
	}
	return Token(append([]string{s.Record.ClusterID, string(v1.OperationCutOver)}, health.Copies...)...)
}

func (p *Plan) followStatus(s *Snapshot) *v1.FollowStatus {
	if p.Record.Following == nil && !s.Follows() {
		return nil
	}
	following := cmp.Or(p.Record.Following, &Following{Stage: StageFollowing})
	status := &v1.FollowStatus{Stage: string(following.Stage), Reached: following.Reached}
	if following.FenceLostAt != 0 {
		status.FenceLostAt = new(metav1.NewTime(time.Unix(following.FenceLostAt, 0)))
	}
	if health := p.health.Follow; health != nil {
		status.LagBytes, status.LagTransactions = health.LagBytes, health.LagTransactions
		if status.CutOverToken = s.cutOverToken(health); status.CutOverToken != "" {
			status.Reached = clip(health.Reached, maxMessage)
		}
	}
	return status
}
