package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const logDeadline = 4 * time.Second // the kubelet of a dead node never answers

// Dump writes what a debugger needs to a file under dist/failures, and logs its path and the conditions.
func (n *Namespace) Dump(t *testing.T) {
	t.Helper()
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.dumps++
	var file, conditions strings.Builder
	section := func(title, text string, err error) {
		fmt.Fprintf(&file, "==== %s\n%s\n", title, strings.TrimSpace(text))
		if err != nil {
			fmt.Fprintln(&file, "could not read:", err)
		}
	}
	section(t.Name(), time.Now().UTC().Format(time.RFC3339), nil)
	var pods []corev1.Pod
	for _, c := range n.clusters {
		state, err := c.Read()
		fmt.Fprintf(&conditions, "\n%s at generation %d:%s", c.Name, state.Metadata.Generation, state.Status.Summary())
		section("status of "+c.Name, describeState(state), err)
		section("engines of "+c.Name, c.describeEngines(), nil)
		own, _ := c.ListPods()
		pods = append(pods, own...)
	}
	if mounters, err := Kube.CoreV1().Pods(n.Name).List(context.Background(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=gluster-mounter"}); err == nil {
		pods = append(pods, mounters.Items...)
	}
	objects, err := run("kubectl", "-n", n.Name, "get", "pods,pvc,pdb,services,operations.drover.dev", "-o", "wide")
	section("objects", objects, err)
	nodes, err := run("kubectl", "get", "nodes")
	section("nodes", nodes, err)
	events, err := run("kubectl", "-n", n.Name, "events")
	section("events", lastLines(filterLines(events, isNotable), 60), err)
	for i, log := range lastLogs(pods) {
		section("log of "+pods[i].Name, log, nil)
	}
	operator, err := OperatorLogs()
	section("operator log about this namespace", lastLines(filterLines(operator, func(line string) bool {
		return strings.Contains(line, n.Name)
	}), 80), err)
	section("end of the operator log", lastLines(operator, 15), nil)

	path := Path(fmt.Sprintf("dist/failures/%s-%d.txt", n.Name, n.dumps))
	if err = os.MkdirAll(filepath.Dir(path), 0o750); err == nil {
		err = os.WriteFile(path, []byte(file.String()), 0o600)
	}
	if err != nil {
		t.Logf("cannot write the dump (%v), so here it is:\n%s", err, &file)
		return
	}
	t.Logf("dump: %s%s", path, &conditions)
}

func describeState(state State) string {
	text := fmt.Sprintf("generation %d, spec %s%s", state.Metadata.Generation, state.Spec, state.Status.Summary())
	for _, m := range state.Status.Members {
		text += fmt.Sprintf("\n  %s role=%s ready=%t node=%s %s", m.Name, m.Role, m.Ready, m.Node, m.Message)
	}
	return text
}

func lastLogs(pods []corev1.Pod) []string {
	logs := make([]string, len(pods))
	lines := int64(40)
	var reading sync.WaitGroup
	for i, pod := range pods {
		reading.Go(func() {
			var err error
			if logs[i], err = Logs(pod, &lines); err != nil {
				logs[i] += err.Error()
			}
		})
	}
	reading.Wait()
	return logs
}

// isNotable drops the Events that every healthy pod and claim gets.
func isNotable(event string) bool {
	return !strings.Contains(event, " Normal ") ||
		!strings.Contains(event, " Pod/") && !strings.Contains(event, " PersistentVolumeClaim/") && !strings.Contains(event, " StatefulSet/")
}

func filterLines(text string, keep func(string) bool) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if keep(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
