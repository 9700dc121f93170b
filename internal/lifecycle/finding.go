package lifecycle

import (
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
)

// Finding is one way in which a cluster differs from Ready. Who must act, and how, follows from its reason and its fields.
type Finding struct {
	// Reason is that of one entry of Reasons.
	Reason string
	// Message is only ever shown. It may quote an engine or a user, so nothing is decided by it.
	Message string
	// Member is the pod that it is about, if any.
	Member string
	// Remedy, if any, comes before those that all findings of its reason have.
	Remedy *v1.Remedy
}

// Findingf returns a Finding.
func Findingf(reason, format string, args ...any) *Finding {
	return &Finding{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Unreadyf returns the Finding for a member that does not do its job, where no other reason fits.
func Unreadyf(format string, args ...any) *Finding {
	return Findingf(v1.ReasonMemberNotReady, format, args...)
}

// With gives the finding a remedy of its own.
func (f *Finding) With(remedy v1.Remedy) *Finding {
	f.Remedy = &remedy
	return f
}

// Of makes it a finding about one member.
func (f *Finding) Of(member string) *Finding {
	f.Member = member
	return f
}

// Urgency follows from the reason alone, so that no reason is Stalled in one place and not in another.
func (f *Finding) Urgency() Urgency { return reasonsByName[f.Reason].Urgency }

// remedies leaves out those that act on a member, unless the finding names one.
func (f *Finding) remedies() (remedies []v1.Remedy) {
	if f.Remedy != nil {
		remedies = append(remedies, *f.Remedy)
	}
	for _, remedy := range reasonsByName[f.Reason].Remedies {
		if actsOnMember(remedy.Action) {
			if f.Member == "" {
				continue
			}
			remedy.Name = f.Member
		}
		remedies = append(remedies, remedy)
	}
	for i := range remedies {
		remedies[i].Reason = f.Reason
	}
	return remedies
}

func actsOnMember(action v1.RemedyAction) bool {
	return action == v1.ActionReadLog || action == v1.ActionRestartMember || action == v1.ActionReplaceMember
}

// remediesShown bounds the status of a large cluster whose members all fail.
const remediesShown = 12

func remediesOf(findings []Finding) (all []v1.Remedy) {
	for i := range findings {
		for _, remedy := range findings[i].remedies() {
			same := func(known v1.Remedy) bool {
				return known.Action == remedy.Action && known.Name == remedy.Name && known.When == remedy.When
			}
			if len(all) < remediesShown && !slices.ContainsFunc(all, same) {
				all = append(all, remedy)
			}
		}
	}
	return all
}

// ObstacleError is a failure that has a finding of its own in status.
type ObstacleError struct{ *Finding }

func (e ObstacleError) Error() string { return e.Message }

// Err lets the finding travel as an error.
func (f *Finding) Err() error { return ObstacleError{f} }

// Obstaclef returns an ObstacleError.
func Obstaclef(reason, format string, args ...any) error {
	return Findingf(reason, format, args...).Err()
}
