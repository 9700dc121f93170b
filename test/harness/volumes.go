package harness

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClaimName is the name of a member's claim.
func ClaimName(pod string) string { return "data-" + pod }

// Claims returns all claims of the namespace, so that one without Drover's labels is not missed.
func (n *Namespace) Claims(t *testing.T) []corev1.PersistentVolumeClaim {
	t.Helper()
	list, err := Kube.CoreV1().PersistentVolumeClaims(n.Name).List(t.Context(), metav1.ListOptions{})
	Must(t, err)
	return list.Items
}

// DeleteWithVolumes deletes the pods and their claims, and waits until new pods stand in their place.
func DeleteWithVolumes(t *testing.T, pods ...corev1.Pod) {
	t.Helper()
	for _, pod := range pods {
		Must(t, Kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Delete(t.Context(), ClaimName(pod.Name), metav1.DeleteOptions{}))
	}
	DeletePods(t, pods...)
	for _, pod := range pods {
		AwaitSuccessor(t, pod)
	}
}

// VolumePath is the folder on this machine that holds the claim "data" of a StatefulSet's pod.
func VolumePath(t *testing.T, pod corev1.Pod) string {
	t.Helper()
	path := lab(t, "volume", pod.Namespace, ClaimName(pod.Name))
	if !filepath.IsAbs(path) || filepath.Dir(path) == path {
		t.Fatalf("the lab gave %q as the volume of %s", path, pod.Name)
	}
	return path
}

// openVolume confines what follows to the volume's own folder.
func openVolume(t *testing.T, pod corev1.Pod) *os.Root {
	t.Helper()
	volume, err := os.OpenRoot(VolumePath(t, pod))
	Must(t, err)
	t.Cleanup(func() { _ = volume.Close() })
	return volume
}

// WipeVolume removes every file of a member's volume and keeps the claim, as a replaced disk would.
func WipeVolume(t *testing.T, pod corev1.Pod) {
	t.Helper()
	volume := openVolume(t, pod)
	entries, err := os.ReadDir(volume.Name())
	Must(t, err)
	if len(entries) == 0 {
		t.Fatalf("%s holds nothing to wipe", volume.Name())
	}
	for _, entry := range entries {
		Must(t, volume.RemoveAll(entry.Name()))
	}
}

// RewriteOnVolume changes a file of a member's volume.
func RewriteOnVolume(t *testing.T, pod corev1.Pod, path string, edit func(string) string) {
	t.Helper()
	volume := openVolume(t, pod)
	text, err := volume.ReadFile(path)
	Must(t, err)
	Must(t, volume.WriteFile(path, []byte(edit(string(text))), 0o600))
}

// FillVolume writes a file until the member's volume is full, which must happen within the limit.
func FillVolume(t *testing.T, pod corev1.Pod, limitBytes int) {
	t.Helper()
	filler, err := openVolume(t, pod).Create("filler-" + rand.Text())
	Must(t, err)
	defer func() { _ = filler.Close() }()
	block := make([]byte, 4096)
	for written := 0; written < limitBytes; written += len(block) {
		if _, err = filler.Write(block); errors.Is(err, syscall.ENOSPC) {
			return
		}
		Must(t, err)
	}
	t.Fatalf("the volume of %s took %d bytes and is not full", pod.Name, limitBytes)
}
