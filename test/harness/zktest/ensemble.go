// Package zktest is ZooKeeper's half of the harness: what the servers say, and a client for the ledger.
package zktest

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/test/harness"
)

// Version is the release that scenarios run, and Earlier the one that they upgrade from.
const Version, Earlier = "3.9.6", "3.8.0"

// Kind is ZooKeeper.
var Kind = harness.Kind{Name: "ZooKeeper", Plural: "zookeepers", Suffix: "zookeeper"}

// Image makes the server's image available to the nodes and returns its reference.
func Image(t *testing.T) string {
	t.Helper()
	return ImageOf(t, Version)
}

// ImageOf is Image for any version.
func ImageOf(t *testing.T, version string) string {
	t.Helper()
	return harness.EngineImage(t, "zookeeper", "docker.io/library/zookeeper", version)
}

// Fields makes the image available, and returns a spec with more fields, such as "members: 3".
func Fields(t *testing.T, more string) string {
	t.Helper()
	Image(t)
	return "version: " + Version + ", " + more
}

// Ensemble is a ZooKeeper with its judges.
type Ensemble struct {
	*harness.Cluster
	Witness *harness.Witness
	Ledger  *harness.Ledger
	binding func() map[string]string
}

// Start creates an ensemble in a namespace of its own, waits until it is Ready, and sets both judges on it.
func Start(t *testing.T, fields string) *Ensemble {
	t.Helper()
	e := Watched(t, harness.NewNamespace(t), "db")
	e.Create(t, fields)
	e.StartLedger(t)
	return e
}

// Unwatched returns an ensemble that need not exist yet.
func Unwatched(t *testing.T, namespace *harness.Namespace, name string) *Ensemble {
	t.Helper()
	harness.BelongsTo(t, "zookeeper")
	e := &Ensemble{}
	e.Cluster = namespace.Cluster(Kind, name, func() string {
		pods, _ := e.ListPods()
		return survey(pods, e.binding()).String()
	})
	e.binding = e.LiveBinding()
	return e
}

// Watched is Unwatched with the witness already watching.
func Watched(t *testing.T, namespace *harness.Namespace, name string) *Ensemble {
	t.Helper()
	e := Unwatched(t, namespace, name)
	e.Witness = harness.NewWitness(t, e.Cluster, func(state harness.State) (harness.Truth, error) {
		_, truth, err := e.truth(state)
		return truth, err
	})
	e.Witness.Watch(t, e.Cluster)
	return e
}

// Create applies the spec.
func (e *Ensemble) Create(t *testing.T, fields string) {
	t.Helper()
	harness.Must(t, e.TryCreate(Fields(t, fields)))
}

// StartLedger waits until the ensemble is Ready, then writes to it until the test ends.
func (e *Ensemble) StartLedger(t *testing.T) {
	t.Helper()
	e.AwaitReady(t)
	e.StartWriting(t)
}

// StartWriting is StartLedger for an ensemble that only has to take writes.
func (e *Ensemble) StartWriting(t *testing.T) {
	t.Helper()
	var writer *zk.Conn
	harness.Await(t, "a session", func() (err error) { writer, err = connect(e.binding); return err })
	t.Cleanup(writer.Close)
	e.Ledger = harness.StartLedger(t, store{e.binding, writer})
	e.Ledger.AwaitWrites(t)
}

// Store reads what another ensemble's ledger wrote.
func (e *Ensemble) Store() harness.Store {
	return store{binding: e.binding}
}

// Servers returns the entries of the binding's connection string.
func (e *Ensemble) Servers(t *testing.T) []string {
	t.Helper()
	binding, err := e.Binding()
	harness.Must(t, err)
	return serversOf(binding)
}

// Session connects as an application would: an unmodified client, given only these addresses and the binding's login.
func (e *Ensemble) Session(t *testing.T, servers ...string) *zk.Conn {
	t.Helper()
	session, _, err := zk.Connect(servers, sessionTimeout, quiet)
	harness.Must(t, err)
	t.Cleanup(session.Close)
	harness.Await(t, "a login", func() error { return logIn(session, e.binding()) })
	harness.Await(t, "a session", func() error { _, _, err := session.Exists("/"); return err })
	return session
}

// Survey asks every member.
func (e *Ensemble) Survey(t *testing.T) Survey {
	t.Helper()
	return survey(e.Pods(t), e.binding())
}

func (e *Ensemble) truth(state harness.State) (Survey, harness.Truth, error) {
	var want shape
	if err := json.Unmarshal(state.Spec, &want); err != nil {
		return nil, harness.Truth{}, err
	}
	pods, err := e.ListPods()
	members := survey(pods, e.binding())
	return members, members.truth(want), err
}

// Matches asks the servers whether they equal the spec now, whatever status says.
func (e *Ensemble) Matches() (Survey, error) {
	state, err := e.Read()
	if err != nil {
		return nil, err
	}
	members, truth, err := e.truth(state)
	if err != nil {
		return nil, err
	}
	return members, truth.Unready
}

// AwaitReady waits until status and the servers agree that the ensemble is Ready.
func (e *Ensemble) AwaitReady(t *testing.T) (members Survey) {
	t.Helper()
	harness.Await(t, e.Name+" to be Ready", func() (err error) { members, err = e.ready(); return err })
	return members
}

func (e *Ensemble) ready() (Survey, error) {
	state, err := e.Read()
	if err == nil {
		err = state.Expect(harness.Ready, true)
	}
	if err != nil {
		return nil, err
	}
	members, err := e.Matches()
	if err != nil {
		return nil, fmt.Errorf("status says Ready, but %w", err)
	}
	status := state.Status
	if status.Leader != members.In("leader")[0].Pod.Name || !status.Quorum || status.ReadyMembers != len(members) ||
		status.Replicas != len(members)-len(members.In("observer")) || status.Version != members[0].Version {
		return nil, fmt.Errorf("status is %+v, but the servers are:\n%s", status, members)
	}
	return members, nil
}

// Settle is how a step ends: the ensemble is Ready, takes writes and has lost none.
func (e *Ensemble) Settle(t *testing.T) Survey {
	t.Helper()
	members := e.AwaitReady(t)
	e.Ledger.Check(t)
	return members
}

// Visit opens a session with only these credentials, each for the scheme "digest", and reads the root.
func Visit(t *testing.T, address string, config *tls.Config, logins ...string) (*zk.Conn, error) {
	t.Helper()
	dial := func(_, address string, _ time.Duration) (net.Conn, error) {
		return harness.Dial(t.Context(), address, config, askTimeout)
	}
	session, _, err := zk.Connect([]string{address}, sessionTimeout, quiet, zk.WithDialer(dial))
	harness.Must(t, err)
	t.Cleanup(session.Close)
	return session, within(t.Context(), sessionTimeout, func() error {
		for _, login := range logins {
			if err := session.AddAuth("digest", []byte(login)); err != nil {
				return err
			}
		}
		_, _, err := session.Children("/")
		return err
	})
}
