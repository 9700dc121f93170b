package monitoring

import (
	"os"
	"path/filepath"
	"testing"

	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

const unobserved = "Progressing, no operator has looked at the present spec yet"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.Unmarshal(text, into))
}

func scriptOf(t *testing.T, kind string) string {
	t.Helper()
	var patch struct{ Data map[string]string }
	readYAML(t, "../../integrations/argocd-health.yaml", &patch)
	script := patch.Data["resource.customizations.health.drover.dev_"+kind]
	if script == "" {
		t.Fatalf("%s has no health check", kind)
	}
	return script
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			table.RawSetString(name, toLua(state, field))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LNil
	}
	return table
}

// expectHealth opens only Lua's base library, since Argo CD withholds most others.
func expectHealth(t *testing.T, script string, object any, want string) {
	t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	must(t, err)
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, fields))
	must(t, state.DoString(script))
	health := state.Get(-1)
	if got := state.GetField(health, "status").String() + ", " + state.GetField(health, "message").String(); got != want {
		t.Errorf("health is %q, want %q", got, want)
	}
}

func TestEveryKindHasTheSameHealthCheck(t *testing.T) {
	paths, err := filepath.Glob("../../charts/drover/generated/crds/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no CRDs: %v", err)
	}
	for _, path := range paths {
		var crd struct {
			Spec struct{ Names struct{ Kind string } }
		}
		readYAML(t, path, &crd)
		if kind := crd.Spec.Names.Kind; scriptOf(t, kind) != scriptOf(t, "RedisCluster") {
			t.Errorf("%s has a health check of its own, which needs its own tests", kind)
		}
	}
}

func TestHealthOfACluster(t *testing.T) {
	script := scriptOf(t, "RedisCluster")
	because := func(reason string) *lifecycle.Finding { return lifecycle.Findingf(reason, "why") }
	for name, c := range map[string]struct {
		outage, hold   *lifecycle.Finding
		paused, edited bool
		want           string
	}{
		"ready":                 {want: "Healthy, Ready: the cluster matches its spec"},
		"edited since ready":    {edited: true, want: unobserved},
		"edited since stalled":  {hold: because(v1.ReasonSpecRefused), edited: true, want: unobserved},
		"forming":               {outage: because(v1.ReasonForming), hold: because(v1.ReasonStarting), want: "Progressing, Starting: why"},
		"rolling out":           {hold: because(v1.ReasonRollingOut), want: "Progressing, RollingOut: why"},
		"down":                  {outage: because(v1.ReasonNoQuorum), want: "Degraded, NoQuorum: why"},
		"stalled":               {hold: because(v1.ReasonSpecRefused), want: "Degraded, SpecRefused: why"},
		"paused":                {paused: true, want: "Suspended, Ready: the cluster matches its spec, and is paused"},
		"paused with work left": {hold: because(v1.ReasonPaused), paused: true, want: "Suspended, Paused: why"},
		"paused from the start": {outage: because(v1.ReasonPaused), paused: true, want: "Suspended, Paused: why"},
		"paused and down":       {outage: because(v1.ReasonNoQuorum), paused: true, want: "Degraded, NoQuorum: why"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &v1.RedisCluster{Generation: 1}
			cluster.CommonSpec().Paused = c.paused
			var holds []lifecycle.Finding
			if c.hold != nil {
				holds = append(holds, *c.hold)
			}
			lifecycle.SetConditions(cluster.CommonStatus(), cluster.Generation, metav1.Now(), c.outage, holds, c.paused)
			if c.edited {
				cluster.Generation++
			}
			expectHealth(t, script, cluster, c.want)
		})
	}
	expectHealth(t, script, &v1.RedisCluster{Generation: 1}, unobserved)
}

func TestHealthOfAnOperation(t *testing.T) {
	script, operation := scriptOf(t, "Operation"), &v1.Operation{Generation: 1}
	expectHealth(t, script, operation, unobserved)
	for reason, want := range map[string]string{
		v1.ReasonRunning: "Progressing", v1.ReasonSucceeded: "Healthy", v1.ReasonRefused: "Degraded", v1.ReasonTargetNotFound: "Degraded",
	} {
		outcome := lifecycle.Outcome{Reason: reason, Message: "why"}
		outcome.Status(operation.Generation, metav1.Now(), &operation.Status)
		expectHealth(t, script, operation, want+", "+reason+": why")
	}
}
