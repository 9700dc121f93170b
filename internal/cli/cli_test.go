package cli

import (
	"bytes"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

func expectAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(strings.ReplaceAll(text, "\\\n", "")), " "), part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func expectFits(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if widthOf(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("wider than 80 columns: %s", line)
		}
	}
}

func TestCommandsThatNeedNoCluster(t *testing.T) {
	const ensemble = "apiVersion: zookeeper.pravega.io/v1beta1\nkind: ZookeeperCluster\nmetadata: {name: locks}\nspec: {replicas: 5, stray: 1}\n"
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	for _, run := range []struct {
		args, input, out, log string
		code                  int
	}{
		{args: "kubectl-drover convert -f -", input: ensemble, out: "kind: ZooKeeper", log: "dropped spec.stray"},
		{args: "kubectl-drover convert -f - -o json", input: ensemble, out: `"members": 5`},
		{args: "kubectl-drover convert -f -", input: "{apiVersion: v1, kind: Pod}", log: "Pod", code: 1},
		{args: "kubectl-drover convert -f absent.yaml", log: "absent.yaml", code: 1},
		{args: "kubectl-drover plan -f -", input: "{apiVersion: drover.dev/v1, kind: Memcached}", log: `"Memcached" is no kind of cluster`, code: 1},
		{args: "kubectl-drover plan -f -", input: ensemble, log: "no cluster of Drover's", code: 1},
		{args: "kubectl-drover plan -f -", input: "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), log: "64", code: 1},
		{args: "kubectl-drover status -o wide", log: "json or yaml", code: 1},
		{args: "kubectl-drover version --client", out: "plugin"},
		{args: "/bin/kubectl_complete-drover acc", out: "accept-data-loss"},
	} {
		t.Run(run.args, func(t *testing.T) {
			var out, log bytes.Buffer
			if code := Run(t.Context(), strings.Fields(run.args), strings.NewReader(run.input), &out, &log); code != run.code {
				t.Errorf("the exit code is %d: %s", code, &log)
			}
			expectAll(t, out.String(), run.out)
			expectAll(t, log.String(), run.log)
		})
	}
}

func troubled(t *testing.T, kind, reason, message string) target {
	t.Helper()
	driver, err := driverOf(kind, "shop")
	if err != nil {
		t.Fatal(err)
	}
	found := blankTarget(driver)
	found.SetNamespace("shop")
	found.SetName("db")
	found.CommonStatus().Conditions = []metav1.Condition{{Type: v1.Ready, Status: metav1.ConditionFalse, Reason: reason, Message: message}}
	return found
}

func TestExplainGivesTheCommand(t *testing.T) {
	for command, cluster := range map[string]target{
		"kubectl -n shop edit rediscluster/db": found(t, lifecycle.Findingf(v1.ReasonDiskFull, "the disk is full")),
		"taint node worker-7.example.com node.kubernetes.io/out-of-service": found(t, lifecycle.Findingf(v1.ReasonNodeSilent, "its node is silent").
			With(v1.Remedy{Action: v1.ActionGiveUpNode, Name: "worker-7.example.com"})),
		"Nothing. Drover goes on by itself.": troubled(t, "zookeeper", v1.ReasonScaling, "growing; $(reboot)\x1b[2J"),
	} {
		var text bytes.Buffer
		explain(cluster).print(newScreen(&text))
		expectAll(t, text.String(), command)
		expectFits(t, text.String())
		if strings.Contains(text.String(), "\x1b") {
			t.Errorf("a control character reaches the terminal: %q", &text)
		}
	}
}

func TestAnOldStatusIsNotShownAsReady(t *testing.T) {
	cluster := troubled(t, "redis", v1.ReasonReady, "")
	cluster.CommonStatus().Conditions[0].Status = metav1.ConditionTrue
	cluster.SetGeneration(2)
	if shown := summarize(cluster, peaks{}); shown.Ready || shown.Reason != "Unobserved" {
		t.Fatalf("it is shown as %+v", shown)
	}
}

func TestAHealCountsDownFromItsPeak(t *testing.T) {
	pool, seen := troubled(t, "glusterpool", v1.ReasonHealing, "healing"), peaks{}
	var text bytes.Buffer
	for _, left := range []int32{40, 200, 50} {
		pool.Cluster.(*v1.GlusterPool).Status.PendingHeals = &left
		printTable(newScreen(&text), []summary{summarize(pool, seen)}, false)
	}
	expectAll(t, text.String(), "0 of 40 files healed", "0 of 200", strings.Repeat("█", 18)+"░░░░░░ 150 of 200")
}

func TestATreeWithLongNamesFits(t *testing.T) {
	const name = "sessions-of-the-checkout-in-europe"
	shown := summary{Kind: "RedisCluster", Name: name, Ready: true, Reason: "Ready", Members: []member{{
		Name: name + "-shard-10-1", Group: "shard-10", Role: "primary", Node: "ip-10-120-33-201.eu-central-1.compute.internal",
		Zone: "eu-central-1a", DiskUsed: 1, DiskTotal: 2,
	}}}
	shown.Members[0].Holds = "1365 slots"
	var text bytes.Buffer
	printTree(newScreen(&text), &shown)
	expectFits(t, text.String())
	expectAll(t, text.String(), "primary ip-10-120-33-201 eu-central-1a 1365 slots disk 50%")
}

func TestAReportHidesWhatMayBeSecret(t *testing.T) {
	text, err := redacted(&corev1.Pod{
		Annotations: map[string]string{
			corev1.LastAppliedConfigAnnotation: "hunter2", "example.com/api-key": "hunter2", "plugin": "https://me:hunter2@example.com/x.zip",
			"record.json": `{"config": {"masterauth": "hunter2", "maxmemory": "1gb"}}`,
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Args: []string{"hunter2"}, Env: []corev1.EnvVar{{Name: "MINE", Value: "hunter2"}}}}},
	})
	if err != nil || bytes.Contains(text, []byte("hunter2")) {
		t.Fatalf("%v:\n%s", err, text)
	}
	expectAll(t, string(text), "name: MINE", "maxmemory: 1gb", "example.com/x.zip")
}
