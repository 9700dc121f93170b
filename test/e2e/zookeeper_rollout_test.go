//go:build e2e

package e2e

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/zktest"
)

func TestCoreZooKeeperSessionOutlivesARoll(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, "members: 3")
	before := e.Settle(t)
	session := e.Session(t, e.Servers(t)...)
	_, err := session.Create("/lock", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	harness.Must(t, err)
	id := session.SessionID()

	e.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready)
	e.Settle(t)
	var lock *zk.Stat
	harness.Await(t, "the client to be connected", func() (err error) { _, lock, err = session.Exists("/lock"); return err })
	expectEqual(t, "the session", session.SessionID(), id)
	expectEqual(t, "the owner of the ephemeral node", lock.EphemeralOwner, id)

	leader := e.Pod(t, before.In("leader")[0].Pod.Name)
	for _, old := range before {
		pod := e.Pod(t, old.Pod.Name)
		if pod.UID == old.Pod.UID || pod.Name != leader.Name && !pod.CreationTimestamp.Before(&leader.CreationTimestamp) {
			t.Fatalf("%s did not restart before the leader, %s", pod.Name, leader.Name)
		}
	}
}

func TestZooKeeperChangingSettings(t *testing.T) {
	t.Parallel()
	e := zktest.Start(t, "members: 3, observers: 1")
	expectOnAll := func(t *testing.T, setting string) {
		t.Helper()
		for _, m := range e.Settle(t) {
			settings, err := zktest.Say(zktest.Address(m.Pod), nil, "conf")
			harness.Must(t, err)
			if !slices.Contains(strings.Fields(settings), setting) {
				t.Fatalf("%s does not have %s:\n%s", m.Pod.Name, setting, settings)
			}
		}
	}

	e.Step(t, "a setting reaches every server", func(t *testing.T) {
		e.Edit(t, "config: {maxSessionTimeout: 55000}")
		expectOnAll(t, "maxSessionTimeout=55000")
	})
	e.Step(t, "a value that the server rejects", func(t *testing.T) {
		e.Edit(t, "config: {serverCnxnFactory: no.such.Factory}")
		e.AwaitCondition(t, harness.Stalled, true, "no.such.Factory")
		e.Ledger.Check(t)
		e.Edit(t, "config: {serverCnxnFactory: null}")
		expectOnAll(t, "maxSessionTimeout=55000")
	})
	e.Step(t, "a roll goes on once its broken pod can start", func(t *testing.T) {
		e.Edit(t, `config: null, resources: {limits: {memory: 384Mi}},
			podTemplate: {spec: {containers: [{name: engine, envFrom: [{configMapRef: {name: late}}]}]}}`)
		e.AwaitTrouble(t, `configmap "late" not found`)
		harness.Hold(t, quietPeriod, "the others serve", func() error { return e.Expect(harness.Available, true) })
		expectEqual(t, "readyMembers", e.Status(t).ReadyMembers, 3)
		e.Namespace.Kubectl(t, "create", "configmap", "late")
		expectOnAll(t, "maxSessionTimeout=40000")
		for _, pod := range e.Pods(t) {
			harness.Await(t, "the log of "+pod.Name+" to show a heap of about 192 MB", func() error {
				log, err := harness.Logs(pod, nil)
				return cmp.Or(err, harness.Says(strings.Join(regexp.MustCompile(`os\.memory\.max=\w+`).FindAllString(log, -1), " "), `=(18\d|192)MB`))
			})
		}
	})
}
