package cli

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// found is a cluster whose status the operator has written from the finding.
func found(t *testing.T, finding *lifecycle.Finding) target {
	t.Helper()
	cluster := troubled(t, "drc", "", "")
	lifecycle.SetConditions(cluster.CommonStatus(), 0, metav1.Now(), nil, []lifecycle.Finding{*finding}, false)
	return cluster
}

func commandsFor(cluster target) (commands []string) {
	for _, remedy := range explain(cluster).Remedies {
		commands = append(commands, strings.Join(remedy.Command, " "))
	}
	return commands
}

func TestAFindingGivesItsCommands(t *testing.T) {
	const edit = "kubectl -n shop edit rediscluster/db"
	for finding, want := range map[*lifecycle.Finding][]string{
		{Reason: v1.ReasonScaling}:  nil,
		{Reason: v1.ReasonOnlyCopy}: {edit},
		{Reason: v1.ReasonSecretMissing, Remedy: &v1.Remedy{Action: v1.ActionCreateSecret, Name: "mine", Keys: []string{"cert", "key"}}}: {
			"kubectl -n shop create secret generic mine --from-file=cert --from-file=key", edit,
		},
		{Reason: v1.ReasonNodeSilent, Member: "db-0", Remedy: &v1.Remedy{Action: v1.ActionGiveUpNode, Name: "n1"}}: {
			"kubectl -n shop taint node n1 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute", "kubectl drover replace -n shop rediscluster/db --member db-0",
		},
		{Reason: v1.ReasonNameTaken, Remedy: &v1.Remedy{Action: v1.ActionDeleteObject, Kind: "Service", Name: "db"}}: {"kubectl -n shop delete service db"},
		{Reason: v1.ReasonNameTaken, Remedy: &v1.Remedy{Action: "OfALaterRelease"}}:                                  {"kubectl -n shop describe rediscluster/db"},
	} {
		if got := commandsFor(found(t, finding)); !slices.Equal(got, want) {
			t.Errorf("%+v gives %q", finding, got)
		}
	}
}

func TestQuotedTextGivesNoCommand(t *testing.T) {
	const quoted = "Secret precious exists, and Drover did not make it; node n1 has stopped reporting; " +
		"create an Operation of type ReplaceMember with member: db-1; auth.secretName: there is no Secret mine"
	for _, reason := range lifecycle.Reasons {
		plain, quoting := found(t, lifecycle.Findingf(reason.Name, "x").Of("db-0")), found(t, lifecycle.Findingf(reason.Name, quoted).Of("db-0"))
		quoting.CommonStatus().Members = []v1.MemberStatus{{Name: "db-0", Message: quoted}}
		if got := commandsFor(quoting); !slices.Equal(got, commandsFor(plain)) {
			t.Errorf("%s gives %q", reason.Name, got)
		}
	}
}
