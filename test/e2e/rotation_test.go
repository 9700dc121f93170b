//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// tryOnAll runs a command on every pod as a user, and requires each to answer with the given error, or with none if that is "".
func tryOnAll(t *testing.T, pods []corev1.Pod, user, password, refusal string, command ...string) (err error) {
	t.Helper()
	for _, pod := range pods {
		client := redis.NewClient(&redis.Options{Addr: redistest.Address(pod), Username: user, Password: password, MaxRetries: -1, Protocol: 2})
		var words []any
		for _, word := range command {
			words = append(words, word)
		}
		if got := client.Do(t.Context(), words...).Err(); refusal == "" && got != nil || refusal != "" && !redis.HasErrorPrefix(got, refusal) {
			err = errors.Join(err, fmt.Errorf("%s answers %s with %w, want %q", pod.Name, user, got, refusal))
		}
		_ = client.Close()
	}
	return err
}

func TestPasswordChangesUnderLoad(t *testing.T) {
	namespace := harness.NewNamespace(t)
	namespace.SetPassword(t, "mine", "first")
	const auth = "auth: {secretName: mine, overlap: 45s}"
	r, c := redistest.WatchedRedis(t, namespace, "db"), redistest.Watched(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 3, sentinel: {}, "+auth)
	c.Create(t, redistest.Spec{Shards: 1, Members: 2, More: auth})
	r.StartLedgers(t)
	c.StartLedger(t)
	pods := func() []corev1.Pod { return append(r.Pods(t), c.Pods(t)...) }
	syncs := func() string {
		info, shard := r.Primary(t).Info, c.Primary(t, 0).Info
		return fmt.Sprint(info["sync_full"], info["sync_partial_ok"], shard["sync_full"], shard["sync_partial_ok"])
	}
	before, victim, restarts := r.Primary(t), r.Survey(t).Serving("replica")[0].Pod, c.Survey(t)

	namespace.SetPassword(t, "mine", "second")
	harness.Await(t, "the bindings to have the new password", func() error {
		if binding, err := r.Binding(); err != nil || binding["password"] != "second" || c.Password(t) != "second" {
			return errors.Join(errors.New("one has the old"), err)
		}
		return nil
	})
	harness.Must(t, errors.Join(tryOnAll(t, pods(), "default", "first", "", "PING"), tryOnAll(t, pods(), "default", "second", "", "PING")))

	harness.DeletePods(t, victim)
	harness.KillOperator(t)
	harness.AwaitSuccessor(t, victim)
	r.AwaitReady(t)
	harness.Must(t, tryOnAll(t, []corev1.Pod{r.Pod(t, victim.Name)}, "default", "second", "", "PING"))
	linked := syncs()
	for _, ledger := range append(r.Ledgers, c.Ledger) { // Only the end of the overlap closes their connections.
		harness.Must(t, ledger.Failure())
	}

	// This client took its password for Sentinel once, as it started.
	r.Ledgers[1].Stop()
	r.Ledgers = r.Ledgers[:1]
	harness.Await(t, "the old password to end", func() error { return tryOnAll(t, pods(), "default", "first", "WRONGPASS", "PING") })
	r.Settle(t)
	expectNoRestart(t, restarts, c.Settle(t))
	expectEqual(t, "the primary's run", r.Primary(t).Info["run_id"], before.Info["run_id"])
	expectEqual(t, "syncs since the restarted pod's", syncs(), linked)
	expectEqual(t, "syncs that were resumed", r.Primary(t).Info["sync_partial_ok"], before.Info["sync_partial_ok"])
}

func TestUsers(t *testing.T) {
	namespace := harness.NewNamespace(t)
	namespace.SetPassword(t, "app", "first")
	users := func(rules string) string {
		return fmt.Sprintf("users: [{name: app, secretName: app, rules: %q}]", rules)
	}
	r, c := redistest.WatchedRedis(t, namespace, "db"), redistest.Watched(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 2, auth: {overlap: 0s}, "+users("+ping"))
	c.Create(t, redistest.Spec{Engine: redistest.Valkey91, Shards: 1, Members: 2, More: "auth: {overlap: 0s}"})
	r.StartLedgers(t)
	c.StartLedger(t)
	pods := func() []corev1.Pod { return append(r.Pods(t), c.Pods(t)...) }
	edit := func(t *testing.T, fields string) {
		t.Helper()
		r.Edit(t, fields)
		c.Edit(t, fields)
	}
	settle := func(t *testing.T) {
		t.Helper()
		r.Settle(t)
		c.Settle(t)
	}
	runs := c.Survey(t).Runs()

	r.Step(t, "rules apply", func(t *testing.T) {
		edit(t, users("-@all +echo (+exists ~orders:*)"))
		settle(t)
		harness.Must(t, errors.Join(tryOnAll(t, pods(), "app", "first", "", "ECHO", "a"), tryOnAll(t, pods(), "app", "first", "NOPERM", "PING"),
			tryOnAll(t, r.Pods(t), "app", "first", "", "EXISTS", "orders:1"), tryOnAll(t, r.Pods(t), "app", "first", "NOPERM", "EXISTS", "other")))
	})
	r.Step(t, "bad rules leave the last good ones, also after a restart, and the password still changes", func(t *testing.T) {
		edit(t, users("+no-such-command"))
		r.AwaitCondition(t, harness.Stalled, true, "user app", "no-such-command")
		c.AwaitCondition(t, harness.Stalled, true, "user app", "no-such-command")
		replica := r.Survey(t).Serving("replica")[0].Pod
		harness.DeletePods(t, replica)
		harness.AwaitSuccessor(t, replica)
		namespace.SetPassword(t, "app", "second")
		harness.Await(t, "the new password alone", func() error {
			return errors.Join(tryOnAll(t, pods(), "app", "second", "", "ECHO", "a"), tryOnAll(t, pods(), "app", "first", "WRONGPASS", "ECHO", "a"))
		})
	})
	r.Step(t, "Drover's own users and passwords in rules are refused", func(t *testing.T) {
		r.ExpectRefusal(t, "users: [{name: drover, secretName: app, rules: 'off'}]", "taken")
		r.ExpectRefusal(t, users("+ping >hunter2"), "rule 2 changes passwords")
		if strings.Contains(r.Status(t).Summary(), "hunter2") {
			t.Fatal("status shows the password")
		}
	})
	r.Step(t, "a removed user is gone", func(t *testing.T) {
		edit(t, "users: null")
		settle(t)
		harness.Must(t, tryOnAll(t, pods(), "app", "second", "WRONGPASS", "ECHO", "a"))
		if !maps.Equal(runs, c.Survey(t).Runs()) {
			t.Fatal("a server has restarted")
		}
	})
}
