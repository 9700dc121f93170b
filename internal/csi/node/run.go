//go:build linux

package node

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"drover.dev/drover/internal/csi/driver"
	"drover.dev/drover/internal/engine/gluster/share"
)

// Options place the plugin.
type Options struct {
	NodeName string
	// KubeletDir has the same path here as on the node.
	KubeletDir    string
	HealthAddress string
}

// Socket is where the plugin serves CSI.
func Socket(kubeletDir string) string {
	return path.Join(kubeletDir, "plugins", share.Driver, "csi.sock")
}

// Run serves the kubelet until ctx ends.
func Run(ctx context.Context, options Options) error {
	if options.NodeName == "" || !path.IsAbs(options.KubeletDir) {
		return errors.New("the node's name and the absolute path of the kubelet's directory are required")
	}
	node := &service{nodeName: options.NodeName, kubeletDir: options.KubeletDir, poolType: glusterType}
	kubelet := &registrar{endpoint: Socket(options.KubeletDir)}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, driver.Identity{})
	csi.RegisterNodeServer(server, node)
	registration.RegisterRegistrationServer(server, kubelet)
	defer server.Stop()

	// In this order, since the kubelet calls the first as soon as it sees the second.
	sockets := []string{kubelet.endpoint, path.Join(options.KubeletDir, "plugins_registry", share.Driver+"-reg.sock")}
	group, ctx := errgroup.WithContext(ctx)
	for _, socket := range sockets {
		listener, err := listen(socket)
		if err != nil {
			return err
		}
		group.Go(func() error { return server.Serve(listener) })
	}
	health := &http.Server{Addr: options.HealthAddress, Handler: probes(kubelet, sockets), ReadHeaderTimeout: patience}
	group.Go(health.ListenAndServe)
	node.keepRenewing(ctx)

	_ = health.Close()
	impatience := time.AfterFunc(2*time.Second, server.Stop)
	defer impatience.Stop()
	server.GracefulStop()
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

func listen(socket string) (net.Listener, error) {
	if err := os.MkdirAll(path.Dir(socket), 0o750); err != nil {
		return nil, err
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", socket)
}

func probes(kubelet *registrar, sockets []string) http.Handler {
	mux := http.NewServeMux()
	// A predecessor that ends late takes the sockets with it. A restart makes them again.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		for _, socket := range sockets {
			if _, err := os.Stat(socket); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !kubelet.registered.Load() {
			http.Error(w, "the kubelet has not registered the plugin", http.StatusServiceUnavailable)
		}
	})
	return mux
}
