// Package harness runs scenarios against the built image and the chart on a real Kubernetes.
// It knows no engine: each engine adds a subpackage that supplies a Store for the ledger and a
// Truth for the witness. Nothing here imports the operator, so the judges cannot share its mistakes.
package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Kube is the client of the cluster under test. Main sets it.
var Kube *kubernetes.Clientset

var (
	resources *dynamic.DynamicClient
	watches   *dynamic.DynamicClient // has no request timeout, which would cut a watch
	root      string
	labScript = os.Getenv("DROVER_LAB")
)

// Main installs the operator, runs the tests and returns the exit code.
func Main(m *testing.M) int {
	for _, prepare := range []func() error{findRoot, connect, install, checkRouteToPods} {
		if err := prepare(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot run the scenarios:", err)
			return 1
		}
	}
	return m.Run()
}

// Path turns a path inside the repository into an absolute one.
func Path(relative string) string { return filepath.Join(root, relative) }

// NeedLab skips a scenario that only the lab can stage, and says so even without -v.
func NeedLab(t *testing.T, because string) {
	t.Helper()
	if labScript == "" {
		fmt.Fprintf(os.Stderr, "SKIPPED %s: it %s, which needs the lab (DROVER_LAB is not set)\n", t.Name(), because)
		t.SkipNow()
	}
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func findRoot() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "charts", "drover")); err == nil {
			root = dir
			return nil
		}
	}
	return errors.New("the working directory is not inside a Drover checkout")
}

func connect() error {
	// No fallback to ~/.kube/config: the scenarios install and stop an operator, so the cluster must be named.
	if os.Getenv("KUBECONFIG") == "" {
		return errors.New("KUBECONFIG is not set; run under `test/lab/lab exec`, or name a cluster that may be disturbed")
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	if watches, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	config.Timeout = 20 * time.Second
	if resources, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	Kube, err = kubernetes.NewForConfig(config)
	return err
}
