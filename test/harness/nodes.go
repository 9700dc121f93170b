package harness

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Nodes returns the cluster's nodes.
func Nodes(t *testing.T) []corev1.Node {
	t.Helper()
	list, err := Kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	Must(t, err)
	return list.Items
}

func labNumber(node string) string { return strings.TrimPrefix(node, "node") }

// undoLater runs undo when the test ends, unless the test has called the returned function before.
func undoLater(t *testing.T, undo func()) func() {
	var once sync.Once // sync.OnceFunc would turn a t.Fatal inside undo into a panic
	now := func() { once.Do(undo) }
	t.Cleanup(now)
	return now
}

// PowerOff cuts a node's power.
func PowerOff(t *testing.T, node string) (powerOn func()) {
	t.Helper()
	return nodeFault(t, node, "stop", "start")
}

// IgnorePolicies makes the network one that enforces no NetworkPolicy, until the test ends.
func IgnorePolicies(t *testing.T) {
	t.Helper()
	lab(t, "policies", "off")
	t.Cleanup(func() { lab(t, "policies", "on") })
}

// Unplug cuts a node off the network while its pods keep running.
func Unplug(t *testing.T, node string) (plugIn func()) {
	t.Helper()
	return nodeFault(t, node, "cut", "join")
}

func nodeFault(t *testing.T, node, fault, remedy string) func() {
	t.Helper()
	NeedLab(t, "breaks a node")
	restore := disturbOperatorsOn(t, node)
	undo := undoLater(t, func() {
		defer restore()
		lab(t, remedy, labNumber(node))
		awaitNodeBack(t, node)
		Await(t, "the operator's return", operatorSettled)
	})
	lab(t, fault, labNumber(node))
	return undo
}

func awaitNodeBack(t *testing.T, name string) {
	t.Helper()
	Await(t, name+" to take pods again", func() error {
		// After a short fault the Node never stopped saying Ready, so ask its kubelet too.
		if _, err := Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", name, "proxy/healthz").DoRaw(context.Background()); err != nil {
			return err
		}
		node, err := Kube.CoreV1().Nodes().Get(context.Background(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
				return fmt.Errorf("it is tainted %s", taint.Key)
			}
		}
		return nil
	})
}

// BlockPorts drops the traffic between nodes from and to TCP ports, given as "1,2".
func BlockPorts(t *testing.T, ports string) (restore func()) {
	t.Helper()
	NeedLab(t, "filters traffic on nodes")
	nodes := Nodes(t)
	filter := func(verb string) {
		for _, node := range nodes {
			lab(t, "node-exec", labNumber(node.Name), "iptables", "-w", verb, "FORWARD", "-p", "tcp", "-m", "multiport", "--ports", ports, "-j", "DROP")
		}
	}
	filter("-I")
	return undoLater(t, func() { filter("-D") })
}

// Separate drops the traffic between the pods of two nodes.
func Separate(t *testing.T, node, other string) (join func()) {
	t.Helper()
	return dropBetween(t, node, "0.0.0.0/0", "10.244."+labNumber(other)+".0/24")
}

// SeparatePods drops the traffic between two pods on different nodes.
func SeparatePods(t *testing.T, pod, other corev1.Pod) (join func()) {
	t.Helper()
	return dropBetween(t, pod.Spec.NodeName, pod.Status.PodIP, other.Status.PodIP)
}

func dropBetween(t *testing.T, node, near, far string) (join func()) {
	t.Helper()
	NeedLab(t, "filters traffic on nodes")
	filter := func(verb string) {
		for from, to := range map[string]string{near: far, far: near} {
			lab(t, "node-exec", labNumber(node), "iptables", "-w", "-t", "mangle", verb, "FORWARD", "-s", from, "-d", to, "-j", "DROP")
		}
	}
	filter("-I")
	return undoLater(t, func() { filter("-D") })
}

// SaturateCPUs keeps two busy processes on each core until the test ends.
func SaturateCPUs(t *testing.T) {
	t.Helper()
	NeedLab(t, "takes the nodes' CPUs")
	for range 2 * runtime.NumCPU() {
		spinner := exec.CommandContext(t.Context(), "bash", "-c", "while ((SECONDS < 1200)); do :; done")
		Must(t, spinner.Start())
		t.Cleanup(func() { _ = spinner.Wait() }) // It ends by being killed.
	}
}

// Cordon marks a node unschedulable.
func Cordon(t *testing.T, node string) (uncordon func()) {
	t.Helper()
	NeedLab(t, "cordons a node")
	Kubectl(t, "cordon", node)
	return undoLater(t, func() { Kubectl(t, "uncordon", node) })
}

// Drain runs `kubectl drain` to its end.
func Drain(t *testing.T, node string) (uncordon func()) {
	t.Helper()
	uncordon = Cordon(t, node)
	t.Cleanup(disturbOperatorsOn(t, node))
	Kubectl(t, "drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=3m")
	return uncordon
}

// Taint adds a taint, written as KEY=VALUE:EFFECT.
func Taint(t *testing.T, node, taint string) (remove func()) {
	t.Helper()
	NeedLab(t, "taints a node")
	Kubectl(t, "taint", "node", node, taint)
	return undoLater(t, func() { Kubectl(t, "taint", "node", node, taint+"-") })
}

// GiveNextPodIP makes a free IP the address of the next pod that starts on the node.
func GiveNextPodIP(t *testing.T, node, ip string) {
	t.Helper()
	lab(t, "next-ip", labNumber(node), ip)
}

// CommandOnNode prepares a program that runs on the node's side of the network, and ends with the test.
func CommandOnNode(t *testing.T, node string, command ...string) *exec.Cmd {
	t.Helper()
	NeedLab(t, "runs a client on a node")
	return exec.CommandContext(t.Context(), labScript, append([]string{"node-exec", labNumber(node)}, command...)...)
}

// RunOnNode runs a program as the node's own, and returns its output.
func RunOnNode(t *testing.T, node string, command ...string) string {
	t.Helper()
	return lab(t, append([]string{"node-enter", labNumber(node)}, command...)...)
}
