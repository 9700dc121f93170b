// Package glustertest is Gluster's half of the harness: what the servers say, pods that use claims, and files for the ledger.
package glustertest

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
)

// Version is the release that scenarios run.
const Version = "10.3"

// Kind is GlusterPool.
var Kind = harness.Kind{Name: "GlusterPool", Plural: "glusterpools"}

// Image makes the server's image available to the nodes and returns its reference.
func Image(t *testing.T) string {
	t.Helper()
	return harness.EngineImage(t, "gluster", harness.GlusterRepository, Version)
}

// Pool is a GlusterPool with its witness.
type Pool struct {
	*harness.Cluster
	Witness *harness.Witness
}

// Start creates a pool in the first namespace that allows one, and waits until it is Ready.
func Start(t *testing.T, fields string) *Pool {
	t.Helper()
	p := Watched(t, harness.NamedNamespace(t, harness.PoolNamespaces[0]), "storage")
	p.Create(t, fields)
	p.AwaitReady(t)
	return p
}

// Unwatched returns a pool that need not exist yet, for a benchmark, which the witness's questions would slow.
func Unwatched(namespace *harness.Namespace, name string) *Pool {
	p := &Pool{}
	p.Cluster = namespace.Cluster(Kind, name, func() string { return fmt.Sprintf("%+v\n", p.survey()) })
	return p
}

// Watched returns a pool that need not exist yet, with the witness already watching.
func Watched(t *testing.T, namespace *harness.Namespace, name string) *Pool {
	t.Helper()
	harness.BelongsTo(t, "gluster")
	p := Unwatched(namespace, name)
	p.Witness = harness.NewWitness(t, p.Cluster, p.truth)
	p.Witness.Watch(t, p.Cluster)
	return p
}

// Create applies the spec.
func (p *Pool) Create(t *testing.T, fields string) {
	t.Helper()
	Image(t)
	harness.Must(t, p.TryCreate(fmt.Sprintf("version: %q, %s", Version, fields)))
}

// Class is the default name of the pool's StorageClass.
func (p *Pool) Class() string { return p.Namespace.Name + "-" + p.Name }

// Member names the pod with that ordinal.
func (p *Pool) Member(ordinal int) string { return fmt.Sprintf("%s-gluster-%d", p.Name, ordinal) }

// AwaitReady waits until status and the servers agree that the pool is Ready.
func (p *Pool) AwaitReady(t *testing.T) {
	t.Helper()
	harness.AwaitWithin(t, 2*harness.Deadline, p.Name+" to be Ready", func() error {
		state, err := p.Read()
		if err == nil {
			err = state.Expect(harness.Ready, true)
		}
		if err != nil {
			return err
		}
		truth, err := p.truth(state)
		if err == nil && truth.Unready != nil {
			return fmt.Errorf("status says Ready, but %w", truth.Unready)
		}
		return err
	})
}

// OnMember runs a script in a member's pod, with $volume and $brick set.
func (p *Pool) OnMember(t *testing.T, ordinal int, script string) string {
	t.Helper()
	output, err := execIn(t.Context(), p.Namespace.Name, p.Member(ordinal), names+script)
	harness.Must(t, err)
	return output
}

// SignalHealers sends a signal, such as STOP or CONT, to the self-heal daemons of some members.
func (p *Pool) SignalHealers(t *testing.T, signal string, ordinals ...int) {
	t.Helper()
	for _, ordinal := range ordinals {
		p.OnMember(t, ordinal, "kill -"+signal+" $(cat /var/run/gluster/shd/*/*.pid)")
	}
}
