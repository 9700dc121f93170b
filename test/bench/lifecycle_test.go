//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestLifecycle(t *testing.T) {
	spec := redistest.Spec{Shards: 3, Members: 2}
	t.Run("unpack images", func(t *testing.T) {
		for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Redis88} {
			startBarePods(t, engine)
		}
	})
	awaitQuiet(t)
	var bare time.Duration
	if !t.Run("bare pods", func(t *testing.T) { bare = startBarePods(t, redistest.Redis72) }) || bare == 0 {
		t.Fatal("there is no baseline; select TestLifecycle as a whole")
	}
	awaitQuiet(t)
	againstBarePods := func(measure string, took time.Duration, aim string) {
		results = append(results, result{measure: measure, drover: took, baseline: bare, baselineName: "six bare pods", aim: aim})
	}

	c := redistest.Watched(t, harness.NewNamespace(t), "db")
	againstBarePods("apply to Ready, 3×2", timed(func() {
		c.Create(t, spec)
		harness.AwaitClosely(t, "Ready", func() error { return c.Expect(harness.Ready, true) })
	}), "3× or less")
	c.StartLedger(t)
	c.Ledger.Check(t) // the first writes also connect
	harness.Hold(t, 5*time.Second, "the cluster is at rest", func() error { return c.Expect(harness.Ready, true) })
	atRest := c.Ledger.Check(t).LongestGap()

	measureRoll := func(name string, roll func(t *testing.T)) {
		c.Step(t, name, func(t *testing.T) {
			againstBarePods(name+", duration", timed(func() { roll(t); c.AwaitReady(t) }), "")
			results = append(results, result{measure: name + ", longest write gap", drover: c.Ledger.Check(t).LongestGap(),
				baseline: atRest, baselineName: "slowest write at rest", aim: "under 0.5 s"})
		})
	}
	measureRoll("rolling restart", func(t *testing.T) { c.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready) })
	measureRoll("primary's pod deleted", func(t *testing.T) { harness.DeletePods(t, c.Primary(t, 0).Pod) })
	c.Step(t, "all pods deleted", func(t *testing.T) {
		old := c.Pods(t)
		againstBarePods("all pods deleted, until all shards serve", timed(func() {
			harness.DeletePods(t, old...)
			for _, pod := range old {
				harness.AwaitSuccessor(t, pod)
			}
			c.Ledger.AwaitWrites(t)
		}), "12 s")
		c.Settle(t)
	})
	measureRoll("upgrade from 7.2 to 8.8", func(t *testing.T) { c.Edit(t, "version: "+redistest.Redis88.Version) })
}

// startBarePods times six lone servers, spread over the nodes, from their creation until their pods are ready.
func startBarePods(t *testing.T, engine redistest.Engine) time.Duration {
	t.Helper()
	pods := harness.Kube.CoreV1().Pods(harness.NewNamespace(t).Name)
	labels := map[string]string{"app": "bare"}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "bare-", Labels: labels}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "engine", Image: engine.Image(t), Command: []string{engine.Name() + "-server", "--save", ""},
			SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(999)), AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		}},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
		}},
	}}
	return timed(func() {
		for range 6 {
			_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
			harness.Must(t, err)
		}
		harness.AwaitClosely(t, "the bare pods", func() error {
			list, err := pods.List(t.Context(), metav1.ListOptions{})
			harness.Must(t, err)
			for _, pod := range list.Items {
				if !harness.PodReady(pod) {
					return fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
				}
			}
			return nil
		})
	})
}
