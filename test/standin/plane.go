//go:build linux

// Package standin runs the real operator against a real API server, with stand-ins for the kubelets and the members. All of it is on loopback.
package standin

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/internal/controller"
	"drover.dev/drover/test/harness"
)

// Namespace holds the clusters.
const Namespace = "default"

var nodes = []string{"node1", "node2", "node3"}

// Plane is an API server with an operator.
type Plane struct {
	Kube client.WithWatch
	// Metrics and Profile are the operator's addresses.
	Metrics, Profile string
	core             *kubernetes.Clientset
	folder           string
	operator         *exec.Cmd
}

// Start takes etcd and kube-apiserver from PATH, where the lab puts them.
func Start(t *testing.T) *Plane {
	t.Helper()
	harness.NeedLab(t, "starts an API server of its own")
	log.SetLogger(logr.Discard())
	p := &Plane{folder: t.TempDir(), Metrics: freeAddress(t), Profile: freeAddress(t)}
	if output, err := exec.Command("go", "build", "-C", harness.Path("."), "-o", p.folder, "./cmd/drover").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	etcd, etcdErr := exec.LookPath("etcd")
	apiServer, apiErr := exec.LookPath("kube-apiserver")
	harness.Must(t, errors.Join(etcdErr, apiErr))
	environment := &envtest.Environment{CRDDirectoryPaths: []string{harness.Path("charts/drover/generated/crds")}, UseExistingCluster: new(false)}
	environment.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	environment.ControlPlane.GetAPIServer().Path = apiServer
	environment.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16").Set("advertise-address", harness.LabHost).
		Append("disable-admission-plugins", "StorageObjectInUseProtection") // No controller would take its finalizers off.
	config, err := environment.Start()
	harness.Must(t, err)
	t.Cleanup(func() { _ = environment.Stop() })
	harness.Must(t, os.WriteFile(filepath.Join(p.folder, "kubeconfig"), environment.KubeConfig, 0o600))

	scheme, err := controller.Scheme()
	harness.Must(t, err)
	config.QPS = -1
	p.Kube, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	harness.Must(t, err)
	p.core, err = kubernetes.NewForConfig(config)
	harness.Must(t, err)
	for _, name := range nodes {
		harness.Must(t, p.Kube.Create(t.Context(), &corev1.Node{Name: name}))
	}
	t.Cleanup(p.stopOperator)
	p.RestartOperator(t)
	return p
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// RestartOperator starts it with nothing in its memory. It holds no lease, so any write of its own is one too many.
func (p *Plane) RestartOperator(t *testing.T) {
	t.Helper()
	p.stopOperator()
	p.operator = exec.Command(filepath.Join(p.folder, "drover"), "--kubeconfig", filepath.Join(p.folder, "kubeconfig"), "--agent-image=drover",
		"--leader-elect=false", "--health-address=0", "--metrics-address="+p.Metrics, "--profile-address="+p.Profile, "--log-level=error", "--gluster-namespace="+Namespace)
	p.operator.Stderr, p.operator.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	harness.Must(t, p.operator.Start())
}

func (p *Plane) stopOperator() {
	if p.operator != nil {
		_, _ = p.operator.Process.Kill(), p.operator.Wait()
	}
}
