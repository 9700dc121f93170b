package sim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"drover.dev/drover/internal/lifecycle"
)

// nodeGrace is far shorter than Kubernetes' own, so that short runs meet silent nodes too.
const nodeGrace = 5 * time.Second

var errTimeout = errors.New("timed out")

// Node is a machine.
type Node struct {
	// shown is what the API says of it.
	shown      lifecycle.Node
	reportedAt time.Duration
	off        bool
	// doomed nodes never come back.
	doomed bool
	// isolated nodes reach nothing else. Hidden ones are out of the operator's reach only.
	isolated, hidden bool
	cutFrom          []*Node
}

// On reports whether the node has power, and so closes the connections of a process that dies.
func (n *Node) On() bool { return !n.off }

// Reaches reports whether packets pass between two nodes.
func (n *Node) Reaches(other *Node) bool {
	return !n.off && !other.off && (n == other || !n.isolated && !other.isolated && !slices.Contains(n.cutFrom, other))
}

func (n *Node) reachesAPI() bool { return !n.off && !n.isolated }

// Partitioned reports whether the network is cut anywhere.
func (w *World) Partitioned() bool {
	return slices.ContainsFunc(w.nodes, func(n *Node) bool { return n.isolated || len(n.cutFrom) > 0 })
}

// Ask returns the running pod that the operator finds at an address, or nil.
func (w *World) Ask(ip string) *Pod {
	if pod := w.podAt(ip); pod != nil && pod.Node.reachesAPI() && !pod.Node.hidden {
		return pod
	}
	return nil
}

// Call is Command and then Ask. As in life, the call goes to whoever has the address.
func (w *World) Call(ip string) (*Pod, error) {
	if err := w.Command(); err != nil {
		return nil, err
	}
	if pod := w.Ask(ip); pod != nil {
		return pod, nil
	}
	return nil, errTimeout
}

// Dial returns the running pod that another finds at an address, or nil.
func (w *World) Dial(from *Pod, ip string) *Pod {
	if pod := w.podAt(ip); pod != nil && from.Node.Reaches(pod.Node) {
		return pod
	}
	return nil
}

func (w *World) podAt(ip string) *Pod {
	for _, pod := range w.running {
		if pod.IP == ip {
			return pod
		}
	}
	return nil
}

// freeIP draws from few addresses, so that pods often inherit one another's.
func (w *World) freeIP(not string) string {
	for host := 1 + w.Roll(4); ; host++ {
		ip := "10.0.0." + strconv.Itoa(host)
		holds := func(pod *Pod) bool { return pod.IP == ip }
		if ip != not && !slices.ContainsFunc(w.pods, holds) && !slices.ContainsFunc(w.running, holds) {
			return ip
		}
	}
}

func (w *World) addNode() {
	shown := lifecycle.Node{Name: "node-" + strconv.Itoa(len(w.nodes))}
	if w.zones > 0 {
		shown.Zone = "zone-" + strconv.Itoa(len(w.nodes)%w.zones)
	}
	w.nodes = append(w.nodes, &Node{shown: shown, reportedAt: w.now})
}

func (w *World) watchNodes() {
	for _, node := range w.nodes {
		if node.reachesAPI() {
			node.reportedAt = w.now
		}
		if silent := node.shown.Gone || w.now-node.reportedAt > nodeGrace; silent != node.shown.Silent {
			node.shown.Silent = silent
			w.changed("%s is silent: %t", node.shown.Name, silent)
		}
	}
}
