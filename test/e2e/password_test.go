//go:build e2e

package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestCorePassword(t *testing.T) {
	t.Parallel()
	// The marker survives any quoting, so it also finds an escaped copy of the password.
	const marker = "kestrel7431"
	const password = `two words "double" 'single' $HOME $(id) ] <in \n #` + marker
	namespace := harness.NewNamespace(t)
	c := redistest.Watched(t, namespace, "db")
	c.Create(t, redistest.Spec{Shards: 1, Members: 2, More: "auth: {secretName: mine}"})

	c.Step(t, "a missing Secret is reported", func(t *testing.T) { c.AwaitTrouble(t, "secret", "mine") })
	namespace.SetPassword(t, "mine", password)
	c.StartLedger(t)

	c.Step(t, "works", func(t *testing.T) {
		expectEqual(t, "the binding's password", c.Password(t), password)
		expectBindingServes(t, c)
		c.Reshard(t, 2, nil) // MIGRATE carries the password as well
	})
	c.Step(t, "appears nowhere", func(t *testing.T) {
		operatorLog, err := harness.OperatorLogs()
		harness.Must(t, err)
		places := map[string]string{
			"the operator's log": operatorLog,
			"objects and Events": namespace.Kubectl(t, "get", "drc,pods,statefulsets,configmaps,services,events", "-o", "yaml"),
		}
		for _, pod := range c.Pods(t) {
			places["the log of "+pod.Name], err = harness.Logs(pod, nil)
			harness.Must(t, err)
			places["the arguments in "+pod.Name] = namespace.Kubectl(t, "exec", pod.Name, "-c", "engine", "--",
				"sh", "-c", "cat /proc/[0-9]*/cmdline || true")
		}
		for place, text := range places {
			if text == "" {
				t.Errorf("nothing was read of %s", place)
			}
			if strings.Contains(text, marker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(password))) {
				t.Errorf("the password is in %s", place)
			}
		}
	})
}
