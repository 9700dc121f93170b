//go:build bench

package bench

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/searchtest"
)

func TestSearch(t *testing.T) {
	server := corev1.Container{Image: searchtest.Bare.Image(t, searchtest.Bare.Version), Command: []string{"sh", "-c",
		"OPENSEARCH_JAVA_OPTS='-Xms384m -Xmx384m " + searchtest.QuickStart + "' exec opensearch -Ediscovery.type=single-node -Enetwork.host=0"}}
	serves := func(pod corev1.Pod) error {
		answer, err := (&http.Client{Timeout: time.Second}).Get("http://" + net.JoinHostPort(pod.Status.PodIP, "9200") + "/_cluster/health")
		if err != nil {
			return err
		}
		defer func() { _ = answer.Body.Close() }()
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", pod.Name, answer.Status)
		}
		return nil
	}
	// A bare restart is at least the start of a new pod, so this baseline errs against Drover.
	one := measureBaseline(t, "start of one bare pod", func(t *testing.T) time.Duration { return startBarePods(t, 1, 1000, server, serves) })
	three := measureBaseline(t, "three bare pods", func(t *testing.T) time.Duration { return startBarePods(t, 3, 1000, server, serves) })

	c := searchtest.Watched(t, harness.NewNamespace(t), "db")
	fields := searchtest.Bare.Fields(t, "nodeSets: [{name: all, members: 3}]")
	three.compare("OpenSearch: apply to Ready, 3 nodes", "1.3× or less", timed(func() {
		harness.Must(t, c.TryCreate(fields))
		harness.AwaitClosely(t, "Ready", func() error { return c.Expect(harness.Ready, true) })
	}))
	c.StartLedger(t)
	c.Settle(t)
	one.compare("OpenSearch: rolling restart, per node", "1.5× or less", timed(func() {
		c.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
		c.AwaitReady(t)
	})/3)
	c.Ledger.Check(t)
}
