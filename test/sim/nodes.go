package sim

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// nodeGrace is far shorter than Kubernetes' own, so that short runs meet silent nodes too.
const nodeGrace = 5 * time.Second

// Node is a machine.
type Node struct {
	Name, Zone string
	shown      nodeStatus
	reportedAt time.Duration
	off        bool
	starved    bool
	// doomed nodes never come back.
	doomed bool
	// isolated nodes reach nothing else. Hidden ones are out of the operator's reach only.
	isolated, hidden bool
	cutFrom          []*Node
}

// nodeStatus is what the API server says of a node.
type nodeStatus struct{ silent, cordoned, deleted bool }

// On reports whether the node has power, and so closes the connections of a process that dies.
func (n *Node) On() bool { return !n.off }

// Reaches reports whether packets pass between two nodes.
func (n *Node) Reaches(other *Node) bool {
	cut := n.isolated || other.isolated || slices.Contains(n.cutFrom, other)
	return n.On() && other.On() && (n == other || !cut)
}

func (n *Node) reachesAPI() bool      { return !n.off && !n.isolated }
func (n *Node) reachesOperator() bool { return n.reachesAPI() && !n.hidden }

// Visible reports whether the operator can call the pod.
func (p *Pod) Visible() bool { return p.container != nil && p.Node.reachesOperator() }

// Partitioned reports whether the network is cut anywhere.
func (w *World) Partitioned() bool {
	return slices.ContainsFunc(w.nodes, func(n *Node) bool { return n.isolated || len(n.cutFrom) > 0 })
}

// freeIP draws from few addresses, so that pods often inherit one another's.
func (w *World) freeIP(not string) string {
	for host := 1 + w.Roll(4); ; host++ {
		if ip := "10.0.0." + strconv.Itoa(host); ip != not && w.PodAt(ip) == nil {
			return ip
		}
	}
}

func (w *World) addNode() {
	node := &Node{Name: "node-" + strconv.Itoa(len(w.nodes)), reportedAt: w.Now()}
	if w.zones > 0 {
		node.Zone = "zone-" + strconv.Itoa(len(w.nodes)%w.zones)
	}
	w.nodes = append(w.nodes, node)
	w.showNode(node)
}

func (w *World) showNode(node *Node) {
	w.Notef("kube", "%s: %+v", node.Name, node.shown)
	labels, ready := map[string]string{corev1.LabelHostname: node.Name, corev1.LabelTopologyZone: node.Zone}, corev1.ConditionTrue
	if node.shown.silent {
		ready = corev1.ConditionUnknown
	}
	object := &corev1.Node{
		Name: node.Name, Labels: labels, Spec: corev1.NodeSpec{Unschedulable: node.shown.cordoned},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
	}
	if node.shown.deleted {
		w.drop(object)
	} else {
		w.put(object)
	}
}

func (w *World) watchNodes() {
	for _, node := range w.nodes {
		if node.reachesAPI() {
			node.reportedAt = w.Now()
		}
		if silent := node.shown.deleted || w.Now()-node.reportedAt > nodeGrace; silent != node.shown.silent {
			node.shown.silent = silent
			w.showNode(node)
		}
	}
}
