package harness

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// programs are those of test/clients, by the name of their container.
var programs = map[string][]string{
	"go":     {"./go-clients"},
	"python": {"python", "clients.py"},
	"node":   {"node", "clients.js"},
	"java":   {"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "target/classes:target/dependency/*", "Clients"},
}

// Applications are real clients in a pod, which know nothing but binding Secrets.
type Applications struct {
	pod     *corev1.Pod
	clients []string
	// checked counts each client's errors that an earlier check has covered.
	checked  map[string]int
	clusters map[string]Bound
}

// Bound is a cluster, and a way to read back what was written to it.
type Bound struct {
	*Cluster
	// Read returns "" for a key that is missing.
	Read func(ctx context.Context, keys []string) ([]string, error)
}

// StartApplications runs the named clients on a node. A name begins with the key of its cluster, and a slash.
func StartApplications(t *testing.T, node string, clusters map[string]Bound, languages []string, clients ...string) *Applications {
	t.Helper()
	NeedLab(t, "builds an image of clients")
	a := &Applications{clients: clients, checked: map[string]int{}, clusters: clusters}
	pod := &corev1.Pod{GenerateName: "applications-", Spec: corev1.PodSpec{
		NodeName: node, RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)),
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
	}}
	var mounts []corev1.VolumeMount
	for name, c := range clusters {
		pod.Namespace = c.Namespace.Name
		binding := &corev1.SecretVolumeSource{SecretName: c.Status(t).Binding.Name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, Secret: binding})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: "/bindings/" + name})
	}
	for _, language := range languages {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: language, Image: clientsImage(t), Command: programs[language], VolumeMounts: mounts,
			Resources:       corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		})
	}
	var err error
	a.pod, err = Kube.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	Must(t, err)
	a.Check(t)
	return a
}

func clientsImage(t *testing.T) string {
	t.Helper()
	sources, sum := os.DirFS(Path("test/clients")), sha256.New()
	Must(t, fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(sources, path)
		sum.Write(text)
		return err
	}))
	return EngineImage(t, "clients", "", fmt.Sprintf("%.6x", sum.Sum(nil)))
}

// account is what one client has printed.
type account struct {
	successes    int
	keys, errors []string
}

func (a *Applications) accounts() (map[string]account, error) {
	accounts := map[string]account{}
	for _, container := range a.pod.Spec.Containers {
		log, err := Kube.CoreV1().Pods(a.pod.Namespace).GetLogs(a.pod.Name, &corev1.PodLogOptions{Container: container.Name}).DoRaw(context.Background())
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(log)) {
			client, rest, _ := strings.Cut(line, " ")
			outcome, detail, _ := strings.Cut(strings.TrimSpace(rest), " ")
			own := accounts[client]
			switch {
			case !strings.HasSuffix(line, "\n"):
			case outcome == "error":
				own.errors = append(own.errors, detail)
			case outcome == "ok" && detail != "":
				own.successes, own.keys = own.successes+1, append(own.keys, detail)
			case outcome == "ok":
				own.successes++
			}
			accounts[client] = own
		}
	}
	return accounts, nil
}

// awaitWork waits until every client has had so many more successes that it must have reached every shard.
func (a *Applications) awaitWork(t *testing.T) (now map[string]account) {
	t.Helper()
	const enough = 30
	var before map[string]account
	Must(t, pollEvery(time.Second, Deadline, func() (err error) {
		if now, err = a.accounts(); err != nil {
			return err
		}
		if before == nil {
			before = now
		}
		for _, client := range a.clients {
			if errs := now[client].errors; now[client].successes < before[client].successes+enough {
				err = errors.Join(err, fmt.Errorf("%s does not work; its last errors are %.300q", client, errs[max(len(errs)-2, 0):]))
			}
		}
		return err
	}))
	return now
}

// refusal matches the errors that clients at their defaults do not get over.
var refusal = regexp.MustCompile(`(?i)NOREPLICAS|good replicas|READONLY|read only replica`)

// Check requires that every client works, has lost no write, and has not been refused since the last check.
func (a *Applications) Check(t *testing.T) {
	t.Helper()
	for client, own := range a.newErrors(t) {
		if at := slices.IndexFunc(own.errors, refusal.MatchString); at >= 0 {
			t.Errorf("%s was refused: %s", client, own.errors[at])
		}
		cluster, _, _ := strings.Cut(client, "/")
		var values []string
		Await(t, "the keys of "+client, func() (err error) { values, err = a.clusters[cluster].Read(t.Context(), own.keys); return err })
		if at := slices.Index(values, ""); at >= 0 {
			t.Errorf("%s has lost %s", client, own.keys[at])
		}
	}
}

// CheckAfterCrash requires only that every client works again.
func (a *Applications) CheckAfterCrash(t *testing.T) {
	t.Helper()
	a.newErrors(t)
}

// newErrors logs them, and returns each client's account with no others.
func (a *Applications) newErrors(t *testing.T) map[string]account {
	t.Helper()
	all, accounts := a.awaitWork(t), map[string]account{}
	for _, client := range a.clients {
		own := all[client]
		own.errors, a.checked[client] = own.errors[a.checked[client]:], len(own.errors)
		if accounts[client] = own; len(own.errors) > 0 {
			t.Logf("%s saw %d errors: %.160q", client, len(own.errors), slices.Compact(slices.Sorted(slices.Values(own.errors)))[:1])
		}
	}
	return accounts
}
