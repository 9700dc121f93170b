package sim

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
)

// Request creates an Operation.
func (c *Cluster) Request(kind v1.OperationType, member, confirm string) {
	if kind == v1.OperationAcceptDataLoss && confirm != "" {
		c.consent = c.NewID("consent-")
	}
	c.Notef("kube", "%sOperation %s %s is created", c.label(), kind, member)
	name := fmt.Sprint(strings.ToLower(string(kind)), "-", len(all[*v1.Operation](c.store, c.namespace))+1)
	target := v1.Target{Kind: c.engine.Driver.Kind, Name: clusterName}
	c.put(&v1.Operation{ObjectMeta: c.meta(name), Spec: v1.OperationSpec{Target: target, Type: kind, Member: member, Confirm: confirm}})
}

// Replace creates a ReplaceMember Operation with the token that status shows.
func (c *Cluster) Replace(member string) {
	for _, m := range c.Status().Members {
		if m.Name == member {
			c.Request(v1.OperationReplaceMember, member, m.ReplaceToken)
		}
	}
}

// LossAccepted changes each time that a person accepts a loss.
func (c *Cluster) LossAccepted() string { return c.consent }

func (c *Cluster) operations() []*v1.Operation {
	return slices.DeleteFunc(all[*v1.Operation](c.store, c.namespace), (*v1.Operation).Finished)
}

// AskedToReplace reports whether a ReplaceMember Operation names the member.
func (c *Cluster) AskedToReplace(member string) bool {
	return slices.ContainsFunc(c.operations(), func(o *v1.Operation) bool { return o.Spec.Type == v1.OperationReplaceMember && o.Spec.Member == member })
}

func (c *Cluster) confirmed(token string) bool {
	return slices.ContainsFunc(c.operations(), func(o *v1.Operation) bool { return o.Spec.Confirm == token })
}

// followAdvice is a person who acts on one of the remedies in status, and on nothing else.
func (c *Cluster) followAdvice() {
	status := c.Status()
	ready := meta.FindStatusCondition(status.Conditions, v1.Ready)
	if ready == nil || ready.ObservedGeneration != c.object().GetGeneration() {
		return
	}
	spec, done := c.spec, ""
	for i := 0; done == "" && i < len(status.Remedies); i++ {
		if adviser, advises := c.Model.(Adviser); advises {
			done = adviser.Follow(status.Remedies[i], &spec)
		}
		if done == "" {
			done = c.follow(status.Remedies[i], &spec)
		}
	}
	waits := func(o *v1.Operation) bool { return meta.IsStatusConditionTrue(o.Status.Conditions, v1.Reconciling) }
	if done == "" && spec.Paused && slices.ContainsFunc(c.operations(), waits) { // The Operation's own status says so.
		done = c.follow(v1.Remedy{Action: v1.ActionResume}, &spec)
	}
	if done != "" {
		c.Tally["remedy "+done]++
		c.Notef("event", "%sremedy: %s", c.label(), done)
	}
	if !spec.equal(c.spec) {
		c.Apply(spec)
	}
}

// follow names what it has done, if anything.
func (c *Cluster) follow(remedy v1.Remedy, spec *Spec) string {
	switch remedy.Action {
	case v1.ActionResume:
		spec.Paused = false
		return "resume"
	case v1.ActionEditSpec:
		return c.correct(remedy.Reason, spec)
	case v1.ActionAcceptDataLoss:
		if token := c.Status().DataLossToken; !c.confirmed(token) {
			c.Request(v1.OperationAcceptDataLoss, "", token)
			return "accept loss"
		}
	case v1.ActionGiveUpNode:
		if lost := find(c.nodes, func(node *Node) bool { return node.Name == remedy.Name && node.doomed }); lost != nil && c.Roll(2) == 0 {
			c.deleteLostNodes()
			return "delete node"
		}
	case v1.ActionReplaceMember:
		// A person confirms that a member is lost only when it is.
		beyondHelp := slices.Contains([]string{v1.ReasonDrainBlocked, v1.ReasonForeignData, v1.ReasonDiskFull}, remedy.Reason)
		if (beyondHelp || c.lostForGood(remedy.Name)) && !c.askedWithToken(remedy.Name) {
			c.Replace(remedy.Name)
			return "replace member"
		}
	default:
	}
	return ""
}

func (c *Cluster) askedWithToken(member string) bool {
	return slices.ContainsFunc(c.Status().Members, func(m v1.MemberStatus) bool { return m.Name == member && c.confirmed(m.ReplaceToken) })
}

func (c *Cluster) correct(reason string, spec *Spec) string {
	misconfigured := slices.Contains([]string{v1.ReasonConfigRejected, v1.ReasonMemoryFull, v1.ReasonDataWouldNotFit}, reason)
	switch {
	case reason == v1.ReasonSpecRefused && c.highest.Version != "" && spec.Version != c.highest.Version:
		spec.Version = c.highest.Version
		return "restore version"
	case misconfigured && spec.Config != nil:
		spec.Config = nil
		return "revert config"
	case reason == v1.ReasonImagePullFailed && spec.Image != "":
		spec.Image = ""
		return "revert image"
	case reason == v1.ReasonOnlyCopy && !spec.Paused:
		spec.Members++
		return "add member"
	case reason == v1.ReasonDiskFull && slices.ContainsFunc(c.claims, func(claim *Volume) bool { return claim.Disk.Full() && claim.size >= spec.VolumeSize }):
		spec.VolumeSize *= 2
		return "grow volumes"
	}
	return ""
}

func (c *Cluster) lostForGood(member string) bool {
	node, claim := c.NodeOf(member), c.claim(member)
	return node != nil && node.doomed || claim != nil && claim.home != nil && claim.home.doomed
}
