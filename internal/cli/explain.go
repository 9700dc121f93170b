package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

const stepsShown = 5

// explanation rests on status and Events alone, so that it needs no more than the right to view.
type explanation struct {
	summary
	// Outage is why clients cannot use all the data.
	Outage string `json:"outage,omitempty"`
	// Causes are the findings of the condition Ready, and those of members for which that had no room.
	Causes     []string `json:"causes,omitempty"`
	Operations []string `json:"operations,omitempty"`
	Steps      []string `json:"lastSteps,omitempty"`
	Remedies   []remedy `json:"remedies,omitempty"`
	Warning    string   `json:"warning,omitempty"`
}

func (p *plugin) explainCommand() *cobra.Command {
	return p.withOutput(p.onCluster("explain", "Say why a cluster is not Ready, and what to do", func(command *cobra.Command, t target) error {
		e := explain(t)
		e.Warning, e.Operations, e.Steps = p.operatorAbsence(command.Context()), p.runningOperations(command.Context(), t), p.lastSteps(command.Context(), t)
		if p.format != "" {
			return emit(p, e)
		}
		p.warn(e.Warning)
		e.print(p.out)
		return nil
	}))
}

func explain(t target) *explanation {
	e := &explanation{summary: summarize(t, peaks{})}
	if !e.Available {
		e.Outage = t.condition(v1.Available).Message
	}
	if e.Ready {
		return e
	}
	e.Causes = []string{e.Message}
	for _, m := range e.Members {
		if !m.Ready && t.current() && !strings.Contains(e.Message, m.Name+": "+m.Message) {
			e.Causes = append(e.Causes, m.Name+": "+m.Message)
		}
	}
	if t.current() {
		e.Remedies = remediesFor(t)
	}
	return e
}

func (p *plugin) runningOperations(ctx context.Context, t target) (lines []string) {
	var operations v1.OperationList
	_ = p.kube.List(ctx, &operations, client.InNamespace(t.GetNamespace())) // The rest is worth telling without them.
	for i := range operations.Items {
		if o := &operations.Items[i]; !o.Finished() && o.Spec.Target == t.reference() {
			lines = append(lines, string(o.Spec.Type)+" "+o.Name+": "+progressOf(&o.Status))
		}
	}
	return lines
}

func (p *plugin) lastSteps(ctx context.Context, t target) (lines []string) {
	var events corev1.EventList
	_ = p.kube.List(ctx, &events, client.InNamespace(t.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(t.GetUID())})
	// An Event's name ends in its time in nanoseconds, which orders those of one second.
	slices.SortFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	// The others repeat a condition.
	steps := slices.DeleteFunc(events.Items, func(e corev1.Event) bool {
		return e.Reason == v1.ReasonReady || e.Type == corev1.EventTypeWarning && e.Reason != v1.ReasonStepFailed
	})
	for _, event := range steps[max(0, len(steps)-stepsShown):] {
		lines = append(lines, age(event.LastTimestamp.Time)+" ago: "+event.Message)
	}
	return lines
}

func (e *explanation) print(out *screen) {
	section := func(title string, items []string) {
		if len(items) > 0 {
			out.line()
			out.line(out.paint(bold, title))
		}
		for _, item := range items {
			out.wrapUnder("  ", "    ", item)
		}
	}
	out.line(out.paint(bold, e.title()), "  ", e.state(out))
	if e.Outage == "" {
		out.line("Clients can read and write all the data.")
	} else {
		out.wrapUnder(out.paint(red, "Clients are affected: "), "  ", e.Outage)
	}
	e.printBackups(out)
	var findings []string
	for _, cause := range e.Causes {
		findings = append(findings, strings.SplitAfter(cause, "; ")...)
	}
	section("Why it is not Ready", findings)
	e.printProgress(out)
	section("Operations under way", e.Operations)
	if e.Ready {
		return
	}
	section("What Drover did last", e.Steps)
	if len(e.Remedies) == 0 {
		section("What you need to do", []string{"Nothing. Drover goes on by itself."})
		return
	}
	title := "What you can do"
	if e.Stalled {
		title = "What you need to do"
	}
	out.line()
	out.line(out.paint(bold, title))
	for _, remedy := range e.Remedies {
		out.wrap("  ", remedy.When+":")
		out.command(remedy.Command)
	}
}
