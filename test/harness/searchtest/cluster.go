// Package searchtest is the search engines' half of the harness: what the nodes say, and a client for the ledger.
package searchtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
)

// Kind is SearchCluster.
var Kind = harness.Kind{Name: "SearchCluster", Plural: "searchclusters", Suffix: "search"}

// Deadline is long because Java starts slowly where many nodes share few cores.
const Deadline = 6 * time.Minute

// Cluster is a SearchCluster with its judges.
type Cluster struct {
	*harness.Cluster
	Ledger *harness.Ledger
}

// Watched returns a cluster that need not exist yet, with the witness already watching.
func Watched(t *testing.T, namespace *harness.Namespace, name string) *Cluster {
	t.Helper()
	harness.BelongsTo(t, "search")
	c := &Cluster{}
	c.Cluster = namespace.Cluster(Kind, name, func() string {
		members, _, _ := c.truth(harness.State{Spec: []byte("{}")})
		return members.String()
	})
	harness.NewWitness(t, c.Cluster, func(state harness.State) (harness.Truth, error) {
		_, truth, err := c.truth(state)
		return truth, err
	}).Watch(t, c.Cluster)
	return c
}

// StartLedger waits until the cluster is Ready, then writes to it until the test ends.
func (c *Cluster) StartLedger(t *testing.T) {
	t.Helper()
	c.AwaitReady(t)
	c.Call(t, "PUT /"+Index, indexSettings)
	c.Ledger = harness.StartLedger(t, c.Store(t))
	c.Ledger.AwaitWrites(t)
}

// Store follows the binding, as its password and its authorities change.
func (c *Cluster) Store(t *testing.T) harness.Store {
	t.Helper()
	return store{c.LiveBinding()}
}

// Client returns a client that has only the binding.
func (c *Cluster) Client(t *testing.T) Client {
	t.Helper()
	binding, err := c.Binding()
	harness.Must(t, err)
	return NewClient(binding)
}

// Call sends a request such as "PUT /index" through the Service, until a node takes it.
func (c *Cluster) Call(t *testing.T, line, body string) string {
	t.Helper()
	client := c.Client(t)
	var answer []byte
	harness.Await(t, line, func() (err error) {
		if answer, err = client.Do(t.Context(), time.Minute, client.Service(), line, body); strings.Contains(string(answer), "resource_already_exists") {
			return nil
		}
		return err
	})
	return string(answer)
}

// Survey asks every member.
func (c *Cluster) Survey(t *testing.T) Survey {
	t.Helper()
	return survey(c.Client(t), c.Pods(t))
}

func (c *Cluster) truth(state harness.State) (Survey, harness.Truth, error) {
	var want shape
	pods, listErr := c.ListPods()
	binding, bindingErr := c.Binding()
	if err := cmp.Or(listErr, bindingErr, json.Unmarshal(state.Spec, &want)); err != nil {
		return nil, harness.Truth{}, err
	}
	client := NewClient(binding)
	members := survey(client, pods)
	return members, members.truth(client, want), nil
}

// Matches asks the nodes whether they equal the spec now, whatever status says.
func (c *Cluster) Matches() (Survey, error) {
	state, err := c.Read()
	if err != nil {
		return nil, err
	}
	members, truth, err := c.truth(state)
	return members, cmp.Or(err, truth.Unready)
}

// AwaitReady waits until status and the nodes agree that the cluster is Ready.
func (c *Cluster) AwaitReady(t *testing.T) (members Survey) {
	t.Helper()
	harness.AwaitWithin(t, Deadline, c.Name+" to be Ready", func() error {
		state, err := c.Read()
		if err = cmp.Or(err, state.Expect(harness.Ready, true)); err != nil {
			return err
		}
		if members, err = c.Matches(); err != nil {
			return fmt.Errorf("status says Ready, but %w", err)
		}
		if status := state.Status; status.Master != members[0].Master || status.ReadyMembers != len(members) {
			return fmt.Errorf("status is %+v, but the nodes are:\n%s", status, members)
		}
		return nil
	})
	return members
}

// Settle is how a step ends: the cluster is Ready, takes writes and has lost none.
func (c *Cluster) Settle(t *testing.T) Survey {
	t.Helper()
	members := c.AwaitReady(t)
	c.Ledger.Check(t)
	return members
}
