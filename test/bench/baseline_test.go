//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

// baseline is a time from the same run, against which others are given as ratios.
type baseline struct {
	name string
	took time.Duration
}

func (b baseline) compare(measure, aim string, took time.Duration) {
	results = append(results, result{measure: measure, drover: took, baseline: b.took, baselineName: b.name, aim: aim})
}

// measureBaseline times start at its second run, when the nodes have unpacked the image.
func measureBaseline(t *testing.T, name string, start func(*testing.T) time.Duration) baseline {
	t.Helper()
	measured := baseline{name: name}
	for range 2 {
		if !t.Run(name, func(t *testing.T) { measured.took = start(t) }) || measured.took == 0 {
			t.Fatal("there is no baseline; select the test as a whole")
		}
		awaitQuiet(t)
	}
	return measured
}

func gapAtRest(t *testing.T, c *harness.Cluster, ledger *harness.Ledger) baseline {
	t.Helper()
	ledger.Check(t) // the first writes also connect
	harness.Hold(t, 5*time.Second, "the cluster is at rest", func() error { return c.Expect(harness.Ready, true) })
	return baseline{"slowest write at rest", ledger.Check(t).LongestGap()}
}

// startBarePods times lone servers that have a new volume each, spread over the nodes, from their creation until their pods are ready and they serve.
func startBarePods(t *testing.T, count int, user int64, server corev1.Container, serves func(corev1.Pod) error, edits ...func(*corev1.PodSpec)) time.Duration {
	t.Helper()
	pods := harness.Kube.CoreV1().Pods(harness.NewNamespace(t).Name)
	labels := map[string]string{"app": "bare"}
	pod := &corev1.Pod{GenerateName: "bare-", Labels: labels, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "engine", Image: server.Image, Command: server.Command, VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/volume"}},
			SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), RunAsUser: &user, AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		}},
		Volumes: []corev1.Volume{{Name: "data", Ephemeral: &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			}},
		}}},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
		}},
	}}
	for _, edit := range edits {
		edit(&pod.Spec)
	}
	return timed(func() {
		for range count {
			_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
			harness.Must(t, err)
		}
		harness.AwaitClosely(t, "the bare pods", func() error {
			list, err := pods.List(t.Context(), metav1.ListOptions{})
			harness.Must(t, err)
			for _, pod := range list.Items {
				if !harness.PodReady(pod) {
					return fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
				}
				if err := serves(pod); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// withInitContainer adds one that does nothing. A member needs one for its agent.
func withInitContainer(pod *corev1.PodSpec) {
	idle := pod.Containers[0]
	idle.Name, idle.Command = "first", []string{"sh", "-c", ":"}
	pod.InitContainers = []corev1.Container{idle}
}
