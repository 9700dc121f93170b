package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"drover.dev/drover/internal/controller"
)

// tunnels holds a forwarded local address for each port of a pod, until the program ends.
type tunnels struct {
	mu     sync.Mutex
	byPort map[podPort]func() (string, error)
}

type podPort struct {
	pod  types.UID
	port string
}

// inspect observes a cluster as the operator does, but reaches its agents through the API server.
func (c *connection) inspect(ctx context.Context, t target) (*controller.Inspection, error) {
	var pods corev1.PodList
	err := c.kube.List(ctx, &pods, t.ownObjects())
	if err != nil {
		return nil, err
	}
	return controller.Inspect(ctx, c.kube, t.driver, t.Cluster, func(dialing context.Context, network, address string) (net.Conn, error) {
		ip, port, _ := net.SplitHostPort(address)
		for i := range pods.Items {
			if pod := &pods.Items[i]; pod.Status.PodIP == ip {
				local, err := c.tunnelTo(ctx, &pod.ObjectMeta, port)()
				if err != nil {
					return nil, err
				}
				return new(net.Dialer).DialContext(dialing, network, local)
			}
		}
		return nil, errors.New("its pod has changed")
	})
}

func (c *connection) tunnelTo(ctx context.Context, pod *metav1.ObjectMeta, port string) func() (string, error) {
	c.tunnels.mu.Lock()
	defer c.tunnels.mu.Unlock()
	if c.tunnels.byPort == nil {
		c.tunnels.byPort = map[podPort]func() (string, error){}
	}
	end := podPort{pod.UID, port}
	if c.tunnels.byPort[end] == nil {
		c.tunnels.byPort[end] = sync.OnceValues(func() (string, error) {
			return c.forward(ctx, pod, port, func() {
				c.tunnels.mu.Lock()
				defer c.tunnels.mu.Unlock()
				delete(c.tunnels.byPort, end)
			})
		})
	}
	return c.tunnels.byPort[end]
}

// forward listens on loopback. Anyone on this machine can connect there, and still needs the cluster's key.
func (c *connection) forward(ctx context.Context, pod *metav1.ObjectMeta, port string, ended func()) (string, error) {
	address := c.core.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	websocket, websocketErr := portforward.NewSPDYOverWebsocketDialer(address, c.config)
	if err = errors.Join(err, websocketErr); err != nil {
		return "", err
	}
	dialer := portforward.NewFallbackDialer(websocket, spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address), func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	ready, failed := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesWithContext(ctx, dialer, []string{"127.0.0.1"}, []string{":" + port}, ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() {
		failed <- forwarder.ForwardPorts()
		ended()
	}()
	select {
	case err := <-failed:
		return "", fmt.Errorf("forward a port: %w", err)
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(ports[0].Local))), nil
}
