package sim

import (
	"slices"
	"time"

	"drover.dev/drover/internal/lifecycle"
)

// Kill ends a member's server or its whole container.
func (w *World) Kill(member string, blow Blow) { w.kill(w.pod(member), blow) }

// DeletePod does what kubectl delete pod does. The next pod has another IP.
func (w *World) DeletePod(member string) {
	if pod := w.pod(member); pod != nil {
		w.deletePod(pod, false)
	}
}

// DeleteClaim does what kubectl delete pvc does. The volume lasts as long as its pod.
func (w *World) DeleteClaim(member string) {
	if claim := w.claim(member); claim != nil {
		claim.shown.Terminating, claim.givenUp = true, true
		w.changed("the volume of %s is terminating", member)
	}
}

// Wipe kills a member and empties its disk. The claim stays, so nothing in Kubernetes tells of it.
func (w *World) Wipe(member string) {
	if claim := w.claim(member); claim != nil {
		w.Kill(member, PowerCut)
		w.model.Destroy(claim, false)
	}
}

// LoseRecord leaves the record that a new operator would rebuild from the claims. It reports whether it did.
func (w *World) LoseRecord() bool {
	if len(w.claims) == 0 || w.offered.CheckRelease(w.record.Ran) != nil {
		return false // A downgrade that nothing refuses any more is beyond the models.
	}
	desired := w.offered.Desired()
	w.record, w.accepted = lifecycle.Record{Format: lifecycle.RecordFormat, ClusterID: w.record.ClusterID, Bootstrapped: true}, nil
	for _, claim := range w.claims {
		group := w.record.Group(claim.Group)
		group.Members, group.Revision = max(group.Members, claim.Ordinal+1), w.record.UsePod(desired.Group(claim.Group).Pod)
		w.record.SetGroup(group)
	}
	w.CrashOperator(Tick)
	return true
}

// NodeOf returns the node of a member's pod, or nil.
func (w *World) NodeOf(member string) *Node {
	if pod := w.pod(member); pod != nil {
		return pod.Node
	}
	return nil
}

// PowerOff stops a node until Heal, or for good. Its pods come back with other IPs.
func (w *World) PowerOff(node *Node, forGood bool) {
	for _, pod := range slices.Clone(w.running) {
		if pod.Node == node {
			w.kill(pod, PowerCut)
			pod.IP = ""
		}
	}
	node.off = true
	if forGood && !node.doomed {
		node.doomed = true
		w.addNode()
	}
}

// Isolate cuts a node off from the other nodes, the API server and the operator.
func (w *World) Isolate(node *Node) {
	node.isolated = true
	w.model.Partitioned()
}

// Hide cuts a node off from the operator alone.
func (w *World) Hide(node *Node) { node.hidden = true }

// Cut keeps two nodes from reaching each other.
func (w *World) Cut(a, b *Node) {
	if a != b {
		a.cutFrom, b.cutFrom = append(a.cutFrom, b), append(b.cutFrom, a)
		w.model.Partitioned()
	}
}

// Cordon keeps new pods off a node until Heal.
func (w *World) Cordon(node *Node) {
	node.shown.Cordoned = true
	w.changed("%s is cordoned", node.shown.Name)
}

// Heal mends the network, and brings back every node that is not lost for good.
func (w *World) Heal() {
	for _, node := range w.nodes {
		node.off, node.isolated, node.hidden, node.cutFrom, node.shown.Cordoned = node.doomed, false, false, nil, false
	}
}

// deleteLostNodes is a person's word that the nodes that are lost for good are so.
func (w *World) deleteLostNodes() {
	for _, node := range w.nodes {
		if node.doomed && !node.shown.Gone {
			node.shown.Gone, node.shown.Silent = true, true
			w.changed("%s is deleted", node.shown.Name)
		}
	}
}

func (w *World) freezeCache(span time.Duration, pods, claims bool) {
	if w.now >= w.operator.stale.until {
		w.operator.stale = staleness{w.list(), pods, claims, w.now + span}
	}
}

// stallOperator lets time pass between two things that the operator does.
func (w *World) stallOperator(span time.Duration) {
	for end := w.now + span; w.now < end; {
		w.tick()
	}
}
