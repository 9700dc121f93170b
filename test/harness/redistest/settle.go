package redistest

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
)

// Matches asks the servers whether they equal the spec now, whatever status says.
// That includes one primary per shard, even shares of slots, and no removed member in any view.
func (c *Cluster) Matches() (Survey, error) {
	want, err := c.shape()
	if err != nil {
		return nil, err
	}
	members, err := c.TrySurvey()
	if err != nil {
		return nil, err
	}
	return members, members.differsFrom(want)
}

// AwaitMatch waits until the servers equal the spec and their pods are ready. It needs no operator.
func (c *Cluster) AwaitMatch(t *testing.T) Survey {
	t.Helper()
	var members Survey
	harness.Await(t, "the servers to match the spec", func() (err error) { members, err = c.matchesWithReadyPods(); return err })
	return members
}

func (c *Cluster) matchesWithReadyPods() (Survey, error) {
	members, err := c.Matches()
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		if !harness.PodReady(m.Pod) {
			return nil, fmt.Errorf("pod %s is not ready", m.Pod.Name)
		}
	}
	return members, nil
}

// AwaitReady waits until status and the servers agree that the cluster is Ready.
func (c *Cluster) AwaitReady(t *testing.T) Survey {
	t.Helper()
	var members Survey
	harness.Await(t, c.Name+" to be Ready", func() (err error) { members, err = c.ready(); return err })
	return members
}

func (c *Cluster) ready() (Survey, error) {
	state, err := c.Read()
	if err != nil {
		return nil, err
	}
	if err := state.Expect(harness.Ready, true); err != nil {
		return nil, err
	}
	members, err := c.matchesWithReadyPods()
	if err != nil {
		return nil, fmt.Errorf("status says Ready, but %w", err)
	}
	listed := map[string]string{}
	for _, m := range state.Status.Members {
		listed[m.Name] = m.Role + " on " + m.Node
	}
	for _, m := range members {
		if actual := m.role() + " on " + m.Pod.Spec.NodeName; listed[m.Pod.Name] != actual {
			return nil, fmt.Errorf("%s is %s, but status says %q", m.Pod.Name, actual, listed[m.Pod.Name])
		}
	}
	if state.Status.ReadyMembers != len(members) || state.Status.Version != members[0].Version() {
		return nil, fmt.Errorf("%d members run %s, but status says %d and %s",
			len(members), members[0].Version(), state.Status.ReadyMembers, state.Status.Version)
	}
	return members, nil
}

// Settle is how a step ends: the cluster is Ready, takes writes and has lost none.
func (c *Cluster) Settle(t *testing.T) Survey {
	t.Helper()
	members := c.AwaitReady(t)
	c.Ledger.Check(t)
	harness.Must(t, c.strays.err())
	return members
}

// AwaitNoRewrite waits until no member is rewriting its append-only file.
func (c *Cluster) AwaitNoRewrite(t *testing.T) {
	t.Helper()
	harness.Await(t, "rewrites to end", func() error {
		for _, m := range c.Survey(t) {
			if m.Info["aof_rewrite_in_progress"] != "0" || m.Info["aof_rewrite_scheduled"] != "0" {
				return fmt.Errorf("%s is at it", m.Pod.Name)
			}
		}
		return nil
	})
}

// Switchover runs the Operation for a primary that is to step down or a replica that is to lead, and settles.
func (c *Cluster) Switchover(t *testing.T, pod string) Survey {
	t.Helper()
	c.Operate(t, "switch-"+pod, "type: Switchover, member: "+pod).AwaitEnd(t, harness.Ready)
	return c.Settle(t)
}
