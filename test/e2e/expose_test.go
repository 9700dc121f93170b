//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// The two distributions announce outside addresses by different settings.
func TestLoadBalancer(t *testing.T) {
	t.Parallel()
	for _, engine := range []redistest.Engine{redistest.Redis72, redistest.Valkey91} {
		t.Run(engine.String(), func(t *testing.T) {
			c := redistest.Start(t, redistest.Spec{Engine: engine, Shards: 2, Members: 2,
				More: "expose: {type: LoadBalancer, annotations: {example.com/pool: blue}}"})
			for _, pod := range c.Pods(t) {
				service, err := harness.Kube.CoreV1().Services(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
				harness.Must(t, err)
				expectEqual(t, "the type of Service "+pod.Name, service.Spec.Type, corev1.ServiceTypeLoadBalancer)
				expectEqual(t, "the annotation of Service "+pod.Name, service.Annotations["example.com/pool"], "blue")
				expectEqual(t, "the number of ports, which must leave out the bus,", len(service.Spec.Ports), 1)
			}
			expectServesOutside(t, c)
			harness.DeletePods(t, c.Primary(t, 0).Pod)
			c.Settle(t)
			expectServesOutside(t, c)
		})
	}
}

// expectServesOutside gives an unmodified cluster client one outside address, and lets it dial no inside one.
func expectServesOutside(t *testing.T, c *redistest.Cluster) {
	t.Helper()
	outside, err := c.OutsideAddresses()
	harness.Must(t, err)
	expectEqual(t, "the number of outside addresses", len(outside), len(c.Pods(t)))
	expectClientServes(t, &redis.ClusterOptions{
		Addrs: []string{outside[0]}, Password: c.Password(t),
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !slices.Contains(outside, address) {
				return nil, fmt.Errorf("sent to %s, which is not among the outside addresses %v", address, outside)
			}
			return (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, address)
		},
	})
}
