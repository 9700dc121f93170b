//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestStrangersAreKeptOut(t *testing.T) {
	namespace := harness.NewNamespace(t)
	own, other := redistest.WatchedRedis(t, namespace, "own"), redistest.WatchedRedis(t, namespace, "other")
	for _, r := range []*redistest.Redis{own, other} {
		r.Create(t, redistest.Redis72, "members: 1")
	}
	ip := own.AwaitReady(t)[0].Pod.Status.PodIP
	other.AwaitReady(t)

	own.Step(t, "the agent answers only to its cluster's key", func(t *testing.T) {
		for r, admitted := range map[*redistest.Redis]bool{own: true, other: false} {
			keys, err := harness.Kube.CoreV1().Secrets(namespace.Name).Get(t.Context(), r.Name+"-redis-keys", metav1.GetOptions{})
			harness.Must(t, err)
			agents, err := channel.TCP{Port: protocol.Port}.Connect(keys.Data[protocol.KeyEntry], nil)
			harness.Must(t, err)
			_, err = channel.Call(t.Context(), agents, ip, protocol.GetReport, protocol.Memo{})
			expectEqual(t, fmt.Sprintf("whether the key of %s is admitted (%v)", r.Name, err), err == nil, admitted)
		}
	})
	own.Step(t, "and not to a caller with none", func(t *testing.T) {
		trusting := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		for _, scheme := range []string{"https", "http"} {
			address := scheme + "://" + net.JoinHostPort(ip, strconv.Itoa(protocol.Port)) + "/v1/report"
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader("{}"))
			harness.Must(t, err)
			if response, err := trusting.Do(request); err == nil {
				_ = response.Body.Close()
				expectEqual(t, "the answer over "+scheme, response.StatusCode, http.StatusBadRequest)
			}
		}
	})
	own.Step(t, "the engine cannot get at the key", func(t *testing.T) {
		keys, err := harness.Kube.CoreV1().Secrets(namespace.Name).Get(t.Context(), "own-redis-keys", metav1.GetOptions{})
		harness.Must(t, err)
		// The shell has the engine's user, and drops the variable that kubectl exec gives it.
		const search = `{ grep -rlsF "$0" /drover* /data /proc/[0-9]*/environ; head -c1 /proc/1/environ && echo environment; (: </proc/1/mem) && echo memory
			mv /drover-run/drover-agent /drover-run/other && echo agent; } 2>/dev/null; echo nothing else`
		found := namespace.Kubectl(t, "exec", "own-redis-0", "--", "env", "-u", protocol.EnvKey, "bash", "-c", search, string(keys.Data[protocol.KeyEntry]))
		expectEqual(t, "what it reaches", strings.TrimSpace(found), "nothing else")
	})
	own.Step(t, "a NetworkPolicy comes and goes", func(t *testing.T) {
		ports := func() string {
			return namespace.Kubectl(t, "get", "networkpolicies", "-l", "drover.dev/cluster="+own.Name, "-o", `jsonpath={range .items[*].spec.ingress[*]}[{.from[*].podSelector.matchLabels.app\.kubernetes\.io/name}:{.ports[*].port}]{end}`)
		}
		awaitOutput(t, "the rules", "[:][drover:7380 6379 26379][:7381][:6379 26379]", ports)
		own.Edit(t, "networkPolicy: {enabled: false}")
		awaitOutput(t, "the rules", "", ports)
	})
}
