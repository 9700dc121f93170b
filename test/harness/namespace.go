package harness

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Namespace is where one scenario lives.
type Namespace struct {
	Name string

	mutex    sync.Mutex
	clusters []*Cluster
	dumps    int
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// NewNamespace makes a namespace that enforces the restricted Pod Security level, so every scenario checks that too.
func NewNamespace(t *testing.T) *Namespace {
	t.Helper()
	prefix := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return createNamespace(t, metav1.ObjectMeta{
		GenerateName: strings.Trim(prefix[:min(len(prefix), 36)], "-") + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	})
}

// NamedNamespace makes a namespace that admits any pod. It waits for an earlier one of that name to go, and never takes it over.
func NamedNamespace(t *testing.T, name string) *Namespace {
	t.Helper()
	return createNamespace(t, metav1.ObjectMeta{Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "privileged"}})
}

func createNamespace(t *testing.T, meta metav1.ObjectMeta) *Namespace {
	t.Helper()
	var created *corev1.Namespace
	Await(t, "a new namespace", func() (err error) {
		created, err = Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
		return err
	})
	n := &Namespace{Name: created.Name}
	t.Cleanup(func() {
		if t.Failed() && n.dumps == 0 {
			n.Dump(t)
		}
		// That of a pool is refused until the pool's volumes have gone.
		err := poll(Deadline, func() error {
			if err := Kube.CoreV1().Namespaces().Delete(context.Background(), n.Name, metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
				return ignoreNotFound(err)
			}
			return n.deleteVolumesOfPools()
		})
		if err != nil {
			t.Errorf("deleting namespace %s: %v", n.Name, err)
		}
	})
	Await(t, "the default service account", func() error {
		_, err := Kube.CoreV1().ServiceAccounts(n.Name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return n
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// deleteVolumesOfPools does what the refusal advises. It always returns an error, since the caller has to try again.
func (n *Namespace) deleteVolumesOfPools() error {
	ctx := context.Background()
	volumes, err := Kube.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	for _, volume := range volumes.Items {
		if volume.Spec.CSI == nil || !strings.HasPrefix(volume.Spec.CSI.VolumeHandle, n.Name+"/") {
			continue
		}
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase == corev1.VolumeBound {
			_, deleteErr := run("kubectl", "delete", "--namespace", claim.Namespace, "pods,pvc", "--selector=!drover.dev/cluster-id", "--wait=false")
			err = errors.Join(err, deleteErr)
		} else { // A pool that a scenario has broken could never delete the files.
			_, patchErr := Kube.CoreV1().PersistentVolumes().Patch(ctx, volume.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			err = errors.Join(err, patchErr, Kube.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
		}
	}
	return errors.Join(errors.New("its pools still have volumes"), err)
}

// Step runs a subtest on the namespace's clusters. A failure is dumped before cleanups undo the
// step's faults, and ends the scenario, since later steps would only time out on the wreck.
func (n *Namespace) Step(t *testing.T, name string, step func(t *testing.T)) {
	t.Helper()
	passed := t.Run(name, func(t *testing.T) {
		defer func() {
			if t.Failed() {
				n.Dump(t)
			}
		}()
		step(t)
	})
	if !passed {
		t.FailNow()
	}
}

// Kubectl runs kubectl in the namespace.
func (n *Namespace) Kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return Kubectl(t, append([]string{"--namespace", n.Name}, args...)...)
}

// SetPassword makes or edits a Secret that `auth.secretName` can name.
func (n *Namespace) SetPassword(t *testing.T, name, password string) {
	t.Helper()
	n.SetSecret(t, name, map[string]string{"password": password})
}

// SetSecret makes or replaces a Secret.
func (n *Namespace) SetSecret(t *testing.T, name string, entries map[string]string) {
	t.Helper()
	secret, secrets := &corev1.Secret{Name: name, StringData: entries}, Kube.CoreV1().Secrets(n.Name)
	_, err := secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(t.Context(), secret, metav1.CreateOptions{})
	}
	Must(t, err)
}
