package glustertest

import (
	"context"
	"fmt"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

// Group is the fsGroup of every User.
const Group = 2000

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Namespace *harness.Namespace
	Name      string
}

// NewClaim asks the class for a ReadWriteMany volume, unless an edit says otherwise. It does not wait.
func NewClaim(t *testing.T, namespace *harness.Namespace, class, name, size string, edits ...func(*corev1.PersistentVolumeClaimSpec)) Claim {
	t.Helper()
	claim := Claim{namespace, name}
	harness.Must(t, claim.TryCreate(class, size, edits...))
	return claim
}

// TryCreate is NewClaim for a caller that is not the test's own goroutine.
func (c Claim) TryCreate(class, size string, edits ...func(*corev1.PersistentVolumeClaimSpec)) error {
	return c.TryCreateAnnotated(nil, class, size, edits...)
}

// TryCreateAnnotated is TryCreate for a claim that has annotations from the start.
func (c Claim) TryCreateAnnotated(annotations map[string]string, class, size string, edits ...func(*corev1.PersistentVolumeClaimSpec)) error {
	claim := &corev1.PersistentVolumeClaim{Name: c.Name, Annotations: annotations, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
	}}
	for _, edit := range edits {
		edit(&claim.Spec)
	}
	_, err := harness.Kube.CoreV1().PersistentVolumeClaims(c.Namespace.Name).Create(context.Background(), claim, metav1.CreateOptions{})
	return err
}

// Bound returns the name of the claim's volume, once that has the size that the claim asks for.
func (c Claim) Bound() (string, error) {
	claim, err := harness.Kube.CoreV1().PersistentVolumeClaims(c.Namespace.Name).Get(context.Background(), c.Name, metav1.GetOptions{})
	if err == nil && (claim.Status.Phase != corev1.ClaimBound || claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0) {
		err = fmt.Errorf("claim %s is %s with %s", c.Name, claim.Status.Phase, claim.Status.Capacity.Storage())
	}
	return claim.Spec.VolumeName, err
}

// AwaitBound waits until Bound holds.
func (c Claim) AwaitBound(t *testing.T) (volume string) {
	t.Helper()
	harness.Await(t, "claim "+c.Name, func() (err error) { volume, err = c.Bound(); return err })
	return volume
}

// Resize asks for another size, and does not wait.
func (c Claim) Resize(t *testing.T, size string) {
	t.Helper()
	c.Namespace.Kubectl(t, "patch", "pvc", c.Name, "-p", fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":%q}}}}`, size))
}

// AwaitEvent waits for an Event on the claim whose message matches.
func (c Claim) AwaitEvent(t *testing.T, pattern string) {
	t.Helper()
	harness.Await(t, "an Event that matches "+pattern, func() error {
		messages := c.Namespace.Kubectl(t, "get", "events", "--field-selector=involvedObject.name="+c.Name, "-o", "jsonpath={.items[*].message}")
		if !regexp.MustCompile(pattern).MatchString(messages) {
			return fmt.Errorf("the Events say: %s", messages)
		}
		return nil
	})
}

// User is a pod that has a claim at /files, and is not root.
type User struct{ Pod *corev1.Pod }

// Use starts a pod on the node, and waits until it runs.
func (c Claim) Use(t *testing.T, node string, edits ...func(*corev1.PodSpec)) User {
	t.Helper()
	pod := &corev1.Pod{GenerateName: c.Name + "-", Spec: corev1.PodSpec{
		NodeName: node, TerminationGracePeriodSeconds: new(int64(1)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), FSGroup: new(int64(Group)), FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{{Name: "files", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.Name}}},
		Containers: []corev1.Container{{
			Name: "user", Image: Image(t), Command: []string{"sleep", "infinity"}, VolumeMounts: []corev1.VolumeMount{{Name: "files", MountPath: "/files"}},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}},
	}}
	for _, edit := range edits {
		edit(&pod.Spec)
	}
	c.AwaitBound(t)
	pods := harness.Kube.CoreV1().Pods(c.Namespace.Name)
	pod, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	harness.Must(t, err)
	harness.Await(t, "a pod with claim "+c.Name, func() error {
		now, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err == nil && !harness.PodReady(*now) {
			err = fmt.Errorf("%s is %s", pod.Name, now.Status.Phase)
		}
		return err
	})
	return User{pod}
}

// Try runs a script in the pod, from /files.
func (u User) Try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*harness.Deadline)
	defer cancel()
	return execIn(ctx, u.Pod.Namespace, u.Pod.Name, "cd /files; "+script)
}

// Run is Try for a script that must succeed.
func (u User) Run(t *testing.T, script string) string {
	t.Helper()
	output, err := u.Try(script)
	harness.Must(t, err)
	return output
}
