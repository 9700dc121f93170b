package sim

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
)

// advisedToReplace lists the members that status offers to replace, for one of these reasons.
func (w *World) advisedToReplace(reasons ...string) (members []v1.MemberStatus) {
	for _, m := range w.status.Members {
		offers := func(remedy v1.Remedy) bool {
			return remedy.Action == v1.ActionReplaceMember && remedy.Name == m.Name && slices.Contains(reasons, remedy.Reason)
		}
		if slices.ContainsFunc(w.status.Remedies, offers) {
			members = append(members, m)
		}
	}
	return members
}

// Replace creates a ReplaceMember Operation with the token that status shows.
func (w *World) Replace(member string) {
	for _, m := range w.status.Members {
		if m.Name == member {
			w.Request(v1.OperationReplaceMember, member, m.ReplaceToken)
		}
	}
}

// followAdvice is a person who does what the condition Ready says, and nothing else.
func (w *World) followAdvice() {
	ready := meta.FindStatusCondition(w.status.Conditions, v1.Ready)
	if ready == nil || ready.ObservedGeneration != w.generation {
		return
	}
	spec, says := w.Spec(), func(words string) bool { return strings.Contains(ready.Message, words) }
	remedy := func(name string) {
		w.Tally["remedy "+name]++
		w.Notef("event", "remedy: %s", name)
	}
	if adviser, advises := w.model.(Adviser); advises {
		if name := adviser.Follow(ready.Reason, ready.Message, &spec); name != "" {
			if remedy(name); !spec.sameBesidesPause(w.Spec()) {
				w.Apply(spec)
			}
			return
		}
	}
	switch {
	case ready.Reason == v1.ReasonSpecRefused:
		remedy("restore version")
		spec.Version = w.record.Ran.Version
	case spec.Paused && says("paused"):
		remedy("resume")
		spec.Paused = false
	case spec.Config != nil && (ready.Reason == v1.ReasonConfigRejected || says("memory limit")):
		remedy("revert config")
		spec.Config = nil
	case spec.Image != "" && says("cannot pull image"):
		remedy("revert image")
		spec.Image = ""
	case ready.Reason == v1.ReasonDataLost:
		remedy("accept loss")
		w.Request(v1.OperationAcceptDataLoss, "", w.status.DataLossToken)
		return
	case says("add a member"):
		remedy("add member")
		spec.Members++
	case says("delete the Node") && w.Roll(2) == 0:
		remedy("delete node")
		w.deleteLostNodes()
		return
	case len(w.advisedToReplace(v1.ReasonDrainBlocked)) > 0:
		if member := w.advisedToReplace(v1.ReasonDrainBlocked)[0].Name; !w.AskedToReplace(member) {
			remedy("discard stray data")
			w.Replace(member)
		}
		return
	default:
		// A person confirms that a member is lost only when it is.
		for _, m := range w.advisedToReplace(v1.ReasonNodeSilent, v1.ReasonVolumeStranded) {
			if m.ReplaceToken != "" && w.lostForGood(m.Name) && !w.confirmed(m.ReplaceToken) {
				remedy("replace member")
				w.Request(v1.OperationReplaceMember, m.Name, m.ReplaceToken)
			}
		}
		return
	}
	w.Apply(spec)
}

func (w *World) confirmed(token string) bool {
	return slices.ContainsFunc(w.operations, func(o *operation) bool { return o.Confirm == token })
}

func (w *World) lostForGood(member string) bool {
	node, claim := w.NodeOf(member), w.claim(member)
	return node != nil && node.doomed || claim != nil && claim.home != nil && claim.home.doomed
}
