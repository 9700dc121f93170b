package harness

import (
	"fmt"
	"testing"
	"time"
)

var operationKind = Kind{Name: "Operation", Plural: "operations"}

const operationDeadline = 4 * time.Minute

// Operation is a request to a cluster.
type Operation struct{ Object }

// Operate creates an Operation on the cluster from fields such as "type: Restart".
func (c *Cluster) Operate(t *testing.T, name, fields string) Operation {
	t.Helper()
	o := Operation{Object{Kind: operationKind, Namespace: c.Namespace, Name: name}}
	Must(t, o.TryCreate(fmt.Sprintf("target: {kind: %s, name: %s}, %s", c.Kind.Name, c.Name, fields)))
	return o
}

// AwaitEnd waits until the Operation has ended, and requires the outcome: Ready or Stalled.
func (o Operation) AwaitEnd(t *testing.T, outcome string) {
	t.Helper()
	var status Status
	AwaitWithin(t, operationDeadline, "the end of Operation "+o.Name, func() error {
		state, err := o.Read()
		if status = state.Status; err == nil && !status.Is(Ready) && !status.Is(Stalled) {
			return fmt.Errorf("still running:%s", status.Summary())
		}
		return err
	})
	if !status.Is(outcome) {
		t.Fatalf("Operation %s did not end %s:%s", o.Name, outcome, status.Summary())
	}
}

// ReplaceMember asks for a member's replacement, with the token that status offers for it.
func (c *Cluster) ReplaceMember(t *testing.T, pod string) Operation {
	t.Helper()
	var token string
	Await(t, "the replaceToken of "+pod, func() error {
		members := c.Status(t).Members
		for _, member := range members {
			if token = member.ReplaceToken; member.Name == pod && token != "" {
				return nil
			}
		}
		return fmt.Errorf("members: %+v", members)
	})
	return c.Operate(t, "replace-"+pod, fmt.Sprintf("type: ReplaceMember, member: %s, confirm: %q", pod, token))
}

// ApplyAgain deletes the Operation and creates the same one anew, as a GitOps tool might.
func (o Operation) ApplyAgain(t *testing.T) {
	t.Helper()
	state, err := o.Read()
	Must(t, err)
	Must(t, o.TryDelete())
	Must(t, o.TryCreate(string(state.Spec[1:len(state.Spec)-1])))
}
