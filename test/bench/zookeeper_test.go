//go:build bench

package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/zktest"
)

var electionTime = regexp.MustCompile(`LEADER ELECTION TOOK - (\d+)`)

func TestZooKeeper(t *testing.T) {
	const lone = `printf 'dataDir=/data\nclientPort=2181\nadmin.enableServer=false\n' >/conf/zoo.cfg && exec zkServer.sh start-foreground`
	startBare := func(t *testing.T) time.Duration {
		t.Helper()
		// Java's start is most of the time, so these count only once their servers answer.
		return startBarePods(t, 3, 1000, corev1.Container{Image: zktest.Image(t), Command: []string{"sh", "-c", lone}}, func(pod corev1.Pod) error {
			if m := zktest.Ask(pod, nil); m.Mode == "" {
				return fmt.Errorf("%s does not serve", pod.Name)
			}
			return nil
		})
	}
	bare := measureBaseline(t, "three bare pods with volumes", startBare)

	plain := baseline{name: "a plain ensemble whose leader stops"}
	t.Run(plain.name, func(t *testing.T) { plain.took = gapOfAPlainEnsemble(t) })
	awaitQuiet(t)

	e := zktest.Watched(t, harness.NewNamespace(t), "db")
	bare.compare("ZooKeeper: apply to Ready, 3 members", "2× or less", timed(func() {
		e.Create(t, "members: 3")
		harness.AwaitClosely(t, "Ready", func() error { return e.Expect(harness.Ready, true) })
	}))
	e.StartLedger(t)
	gapAtRest(t, e.Cluster, e.Ledger)
	bare.compare("ZooKeeper: rolling restart, duration", "", timed(func() {
		e.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
		e.AwaitReady(t)
	}))
	plain.compare("ZooKeeper: rolling restart, longest write gap", "0.5 s or less", e.Ledger.Check(t).LongestGap())
	var elections []string
	for _, pod := range e.Pods(t) {
		if all := electionTime.FindAllStringSubmatch(e.Namespace.Kubectl(t, "logs", pod.Name), -1); len(all) > 0 {
			elections = append(elections, all[len(all)-1][1])
		}
	}
	note("ZooKeeper: each server's last election, by its log", strings.Join(elections, ", ")+" ms", "")
}

// gapOfAPlainEnsemble is the median of three, with no Drover and no TLS. Every roll has to stop the leader once.
func gapOfAPlainEnsemble(t *testing.T) time.Duration {
	plain := zktest.StartForeign(t, harness.NewNamespace(t), zktest.Version, 3)
	ledger := plain.StartLedger(t)
	var gaps []time.Duration
	for range 3 {
		plain.AwaitFollowers(t)
		leader := plain.Leader(t)
		ledger.Check(t)
		harness.DeletePods(t, leader)
		harness.AwaitSuccessor(t, leader)
		gaps = append(gaps, ledger.Check(t).LongestGap())
	}
	slices.Sort(gaps)
	t.Log(gaps)
	return gaps[1]
}
