//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/zktest"
)

type plannedStep struct{ Reason, Message string }

var (
	// joinings are the reasons of the steps by which a member joins or leaves, which a plan leaves out.
	joinings = []string{"Configure", "IssueCertificate", "Meet", "Appoint", "Replicate", "Forget", "ConfirmPrimary", "RaiseEpoch", "Ready"}
	// A plan names the shards between which slots move, and the step their primaries.
	primaryOfShard = regexp.MustCompile(`db-(shard-\d+)-\d+`)
)

func manifestOf(c *harness.Cluster, fields string) string {
	return fmt.Sprintf("# a change\napiVersion: drover.dev/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", c.Kind.Name, c.Name, fields)
}

// stepsTaken reads the Events, whose names end in their time.
func stepsTaken(t *testing.T, c *harness.Cluster) (steps []plannedStep) {
	t.Helper()
	events, err := harness.Kube.CoreV1().Events(c.Namespace.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "type=Normal,involvedObject.kind=" + c.Kind.Name})
	harness.Must(t, err)
	slices.SortFunc(events.Items, func(a, b corev1.Event) int { return cmp.Compare(a.Name, b.Name) })
	for _, event := range events.Items {
		if event.Reason == "MoveSlots" {
			event.Message = primaryOfShard.ReplaceAllString(event.Message, "$1")
		}
		if !slices.Contains(joinings, event.Reason) {
			steps = append(steps, plannedStep{event.Reason, event.Message})
		}
	}
	return steps
}

// expectPlanRuns requires the same steps as planned, and the same order within each group, since groups go side by side.
func expectPlanRuns(t *testing.T, c *harness.Cluster, fields string, settle func()) {
	t.Helper()
	c.Namespace.Kubectl(t, "delete", "events", "--field-selector=involvedObject.kind="+c.Kind.Name)
	before := c.Status(t).ObservedGeneration
	t.Log("\n" + c.Namespace.Plugin(t, manifestOf(c, fields), "plan", "-f", "-").Out)
	var outlooks []struct{ Steps []plannedStep }
	harness.Must(t, json.Unmarshal([]byte(c.Namespace.Plugin(t, manifestOf(c, fields), "plan", "-f", "-", "-o", "json").Out), &outlooks))
	state, err := c.Read()
	harness.Must(t, err)
	expectEqual(t, "the generation after a plan", state.Metadata.Generation, before)

	c.Edit(t, fields)
	settle()
	planned, taken := outlooks[0].Steps, stepsTaken(t, c)
	messages := func(steps []plannedStep) (all []string) {
		for _, step := range steps {
			all = append(all, step.Message)
		}
		return slices.Sorted(slices.Values(all))
	}
	same := len(planned) > 0 && slices.Equal(messages(planned), messages(taken))
	for _, member := range slices.Concat(state.Status.Members, c.Status(t).Members) {
		inGroup := func(steps []plannedStep) (reasons []string) {
			for _, step := range steps {
				if strings.Contains(step.Message, member.Group) {
					reasons = append(reasons, step.Reason)
				}
			}
			return reasons
		}
		same = same && slices.Equal(inGroup(planned), inGroup(taken))
	}
	if !same {
		t.Fatalf("the plan is not what ran:\nplanned %q\ntaken   %q", planned, taken)
	}
}

func TestPlanIsWhatRuns(t *testing.T) {
	c := redistest.Start(t, redistest.Spec{Shards: 2, Members: 2})
	for _, change := range []struct {
		name string
		spec redistest.Spec
	}{
		{"more shards", redistest.Spec{Shards: 3, Members: 2}},
		{"an upgrade", redistest.Spec{Engine: redistest.Redis88, Shards: 3, Members: 2}},
		{"fewer shards", redistest.Spec{Engine: redistest.Redis88, Shards: 2, Members: 2}},
	} {
		c.Step(t, change.name, func(t *testing.T) {
			expectPlanRuns(t, c.Cluster, change.spec.Fields(t), func() { c.Settle(t) })
		})
	}
	c.Step(t, "the present spec", func(t *testing.T) {
		same := manifestOf(c.Cluster, redistest.Spec{Engine: redistest.Redis88, Shards: 2, Members: 2}.Fields(t))
		harness.Must(t, harness.Says(c.Namespace.Plugin(t, same, "plan", "-f", "-").Out, "would take no steps"))
	})
	for cause, fields := range map[string]string{"older|downgrade": "version: 7.2.11", `unknown field "spec.shard"`: "shard: 3", "spec.shards": "shards: 0"} {
		c.Step(t, "refused: "+fields, func(t *testing.T) {
			answer := c.Namespace.TryPlugin(t, manifestOf(c.Cluster, fields), "plan", "-f", "-")
			harness.Must(t, harness.Says(answer.Out+answer.Log, "would be refused", cause))
			expectEqual(t, "the exit code", answer.Code, 1)
		})
	}
}

func TestPlanOfAnEnsembleIsWhatRuns(t *testing.T) {
	e := zktest.Start(t, "members: 1")
	expectPlanRuns(t, e.Cluster, "members: 3", func() { e.Settle(t) })
}
