package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/workload"
)

const logLines = 2000

func (p *plugin) reportCommand() *cobra.Command {
	var path string
	command := p.onCluster("report", "Write a support bundle, with no secrets", func(command *cobra.Command, t target) error {
		name := fmt.Sprintf("drover-%s-%s", t.GetName(), time.Now().Format("20060102-150405"))
		b := &bundle{files: map[string][]byte{}}
		p.gather(command.Context(), t, b)
		scrub := p.scrubber(command.Context(), t, b)
		b.files["not-read.txt"] = []byte(strings.Join(b.failures, "\n"))
		path = cmp.Or(path, name+".tar.gz")
		if err := b.write(path, name, scrub); err != nil {
			return err
		}
		if p.out.line(path); len(b.failures) > 0 {
			p.warn(fmt.Sprintf("%d parts could not be read; not-read.txt in the bundle says why", len(b.failures)))
		}
		return nil
	})
	command.Flags().StringVar(&path, "file", "", "Where to write it")
	return command
}

func (p *plugin) gather(ctx context.Context, t target, b *bundle) {
	here := client.InNamespace(t.GetNamespace())
	b.addObject("cluster", t.Cluster, nil)
	pods, operations, events := &corev1.PodList{}, &v1.OperationList{}, &corev1.EventList{}
	for name, list := range map[string]client.ObjectList{
		"pods": pods, "claims": &corev1.PersistentVolumeClaimList{}, "services": &corev1.ServiceList{}, "record": &corev1.ConfigMapList{},
		"statefulsets": &appsv1.StatefulSetList{}, "budgets": &policyv1.PodDisruptionBudgetList{},
	} {
		b.addObject(name, list, p.kube.List(ctx, list, t.ownObjects()))
	}
	backups := &v1.DataBackupList{}
	b.addObject("databackups", backups, p.kube.List(ctx, backups, here))
	b.addObject("operations", operations, p.kube.List(ctx, operations, here))
	err := p.kube.List(ctx, events, here)
	events.Items = slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return !strings.Contains(event.InvolvedObject.Name, t.GetName()) })
	b.addObject("events", events, err)

	var text bytes.Buffer
	e, out := explain(t), newScreen(&text)
	e.Steps = p.lastSteps(ctx, t)
	b.noteFailure("details", p.addDetails(ctx, t, e.Members))
	out.wrap("", p.operatorAbsence(ctx))
	printTree(out, &e.summary)
	out.line()
	e.print(out)
	b.add("status.txt", text.Bytes(), nil)

	for i := range pods.Items {
		pod := &pods.Items[i]
		log, err := p.logOf(ctx, pod, workload.EngineContainer)
		b.add("logs/"+pod.Name+".log", log, err)
	}
	operators, err := p.operatorPods(ctx)
	b.noteFailure("logs/operator", err)
	for i := range operators {
		// The operator's log is about other people's clusters too.
		log, err := p.logOf(ctx, &operators[i], "")
		lines := slices.DeleteFunc(bytes.SplitAfter(log, []byte("\n")), func(line []byte) bool {
			return !bytes.Contains(line, fmt.Appendf(nil, `{"name":%q,"namespace":%q}`, t.GetName(), t.GetNamespace()))
		})
		b.add("logs/"+operators[i].Name+".log", bytes.Join(lines, nil), err)
	}
}

// logOf begins with the container's previous run, if there was one.
func (p *plugin) logOf(ctx context.Context, pod *corev1.Pod, container string) (log []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for _, previous := range []bool{true, false} {
		var text []byte
		options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(logLines))}
		if text, err = p.core.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx); err == nil {
			log = append(log, text...)
		}
	}
	return log, err
}
