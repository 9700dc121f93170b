//go:build e2e

package e2e

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/sim/glustersim/contract"
)

func TestGlusterKeepsTheContractOfItsModel(t *testing.T) {
	p := startBusyPool(t)
	p.Edit(t, "paused: true")
	p.AwaitCondition(t, harness.Ready, true, "paused")
	keys, err := harness.Kube.CoreV1().Secrets(p.Namespace.Name).Get(t.Context(), p.Name+"-gluster-keys", metav1.GetOptions{})
	harness.Must(t, err)
	agents, err := channel.TCP{}.Connect(keys.Data[protocol.KeyEntry], nil)
	harness.Must(t, err)
	defer agents.Close()

	contract.Check(t, contract.Pool{
		Agents: agents, Pass: time.Sleep,
		IP:           func(member int) string { return p.Pod(t, p.Member(member)).Status.PodIP },
		KillGlusterd: func(member int) { harness.Kill(t, p.Pod(t, p.Member(member)), "glusterd") },
		Remove: func(member int) func() {
			pod := p.Pod(t, p.Member(member))
			uncordon := harness.Cordon(t, pod.Spec.NodeName)
			harness.DeletePods(t, pod)
			return func() {
				uncordon()
				harness.AwaitSuccessor(t, pod)
			}
		},
	})
	p.Edit(t, "paused: false")
	p.settle(t)
}
