//go:build e2e

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"drover.dev/drover/internal/csi/controller"
	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
)

func TestGlusterProvisioningSurvivesOperatorKills(t *testing.T) {
	p, apps := glustertest.Start(t, "members: 3"), harness.NewNamespace(t)
	claim := func(t *testing.T, name string) glustertest.Claim {
		t.Helper()
		return glustertest.NewClaim(t, apps, p.Class(), name, "50Mi")
	}
	directories := func() string {
		return p.OnMember(t, 0, `find "$brick" -path '*/claims/*' -prune -printf '%f\n' | sort`)
	}
	volumes := func() string {
		return harness.Kubectl(t, "get", "pv", "-o", `jsonpath={range .items[?(@.spec.storageClassName=="`+p.Class()+`")]}{.metadata.name}{"\n"}{end}`)
	}
	expectOnly := func(t *testing.T, volume string) {
		t.Helper()
		awaitOutput(t, "the directories", volume, directories)
		awaitOutput(t, "the volumes", volume, volumes)
	}

	p.Step(t, "before the directory is made", func(t *testing.T) {
		unblock := harness.BlockPorts(t, "7380")
		start := harness.StopOperator(t)
		kept := claim(t, "first")
		start()
		harness.KillOperator(t)
		start = harness.StopOperator(t)
		unblock()
		start()
		expectOnly(t, kept.AwaitBound(t))
		apps.Kubectl(t, "delete", "pvc", "first")
		expectOnly(t, "")
	})
	p.Step(t, "between the directory and the volume", func(t *testing.T) {
		allow := harness.DenyOperator(t, "CREATE", "persistentvolumes")
		kept, dropped := claim(t, "kept"), claim(t, "dropped")
		kept.AwaitEvent(t, "held back")
		dropped.AwaitEvent(t, "held back")
		expectEqual(t, "the number of directories", len(strings.Fields(directories())), 2)
		harness.KillOperator(t)
		start := harness.StopOperator(t)
		apps.Kubectl(t, "delete", "pvc", "dropped")
		allow()
		start()
		expectOnly(t, kept.AwaitBound(t))
	})
	p.Step(t, "before the directory is removed", func(t *testing.T) {
		user := glustertest.Claim{Namespace: apps, Name: "kept"}.Use(t, nodeName(t, 0))
		user.Run(t, seedTree)
		apps.Kubectl(t, "delete", "pod", user.Pod.Name)
		start := harness.StopOperator(t)
		apps.Kubectl(t, "delete", "pvc", "kept")
		start()
		harness.KillOperator(t)
		expectOnly(t, "")
	})
	for _, operation := range []string{"DELETE", "UPDATE"} {
		p.Step(t, "between the directory's removal and the volume's "+operation, func(t *testing.T) {
			volume := claim(t, "doomed").AwaitBound(t)
			allow := harness.DenyOperator(t, operation, "persistentvolumes")
			apps.Kubectl(t, "delete", "pvc", "doomed")
			awaitOutput(t, "the directories", "", directories)
			harness.KillOperator(t)
			awaitOutput(t, "the volumes", volume, volumes)
			allow()
			expectOnly(t, "")
		})
	}
}

// The operator calls the controller service in its own process, so the test serves that itself. The node service is the installed one.
func TestGlusterPassesCSISanity(t *testing.T) {
	harness.NeedLab(t, "calls the CSI plugin on a node")
	sanity := programFrom(t, "DROVER_CSI_SANITY")
	p := glustertest.Start(t, "members: 3")
	p.Namespace.Kubectl(t, "wait", "--for=condition=Ready", "pods", "--all")

	log.SetLogger(logr.Discard())
	kubernetes, err := client.New(config.GetConfigOrDie(), client.Options{})
	harness.Must(t, err)
	folder, service, server := t.TempDir(), controller.New(controller.NewMounters(kubernetes)), grpc.NewServer()
	socket, parameters := filepath.Join(folder, "csi.sock"), filepath.Join(folder, "parameters.yaml")
	csi.RegisterControllerServer(server, service)
	csi.RegisterIdentityServer(server, service)
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	harness.Must(t, os.WriteFile(parameters, []byte("pool: "+p.Namespace.Name+"/"+p.Name), 0o600))

	const kubelet = "/var/lib/kubelet"
	report := harness.RunOnNode(t, nodeName(t, 0), sanity, "--ginkgo.no-color", "--ginkgo.fail-on-empty",
		"--csi.endpoint="+kubelet+"/plugins/gluster.drover.dev/csi.sock", "--csi.controllerendpoint="+socket,
		"--csi.mountdir="+kubelet+"/sanity-mount", "--csi.stagingdir="+kubelet+"/sanity-staging",
		"--csi.testvolumeparameters="+parameters, "--csi.testvolumesize=10485760")
	t.Log(report[strings.LastIndex(report, "Ran "):])
	expectEqual(t, "the directories that are left", p.OnMember(t, 0, `ls "$brick/claims"`), "")
}
