package cli

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

// phrase is a piece of a format string in the packages below a folder of internal.
type phrase struct{ folder, format string }

// fill fails the test once the code no longer has these words.
func (p phrase) fill(t *testing.T, args ...any) string {
	t.Helper()
	tree, found := os.DirFS("../"+p.folder), false
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := fs.ReadFile(tree, path)
		found = found || strings.Contains(string(code), p.format)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if !found {
		t.Errorf("internal/%s no longer says %q. Released plugins look for these words, so keep them", p.folder, p.format)
	}
	return fmt.Sprintf(p.format, args...)
}

func commandsFor(cluster target) (commands []string) {
	for _, remedy := range remediesFor(cluster) {
		commands = append(commands, strings.Join(remedy.Command, " "))
	}
	return commands
}

func TestTheOperatorsWordsOnAClusterGiveTheirRemedy(t *testing.T) {
	noSecret := func(field string) string {
		return phrase{"controller", "%s: there is no Secret %s"}.fill(t, field, "mine")
	}
	field := func(name string) string {
		return strings.Trim(phrase{"controller", `"` + name + `"`}.fill(t), `"`)
	}
	const create, replace = "-n shop create secret generic mine --from-file=", "drover replace -n shop rediscluster/db --member db-0"
	for _, c := range []struct{ message, command string }{
		{noSecret(field("auth.secretName")), create + "password"},
		{noSecret(field("users: ") + "app"), create + "password"},
		{noSecret(field("tls.secretName")), create + "tls.crt --from-file=tls.key --from-file=ca.crt"},
		{noSecret(field("s3.secretName")), create + "AWS_ACCESS_KEY_ID --from-file=AWS_SECRET_ACCESS_KEY"},
		{phrase{"controller", "%s: Secret %s has no key"}.fill(t, "auth.secretName", "mine"), "-n shop edit secret mine"},
		{phrase{"controller", "tls.secretName: Secret %s is not"}.fill(t, "mine"), "-n shop edit secret mine"},
		{phrase{"controller", "%s %s exists, and Drover did not make it"}.fill(t, "Service", "db"), "-n shop delete service db"},
		{phrase{"controller", "StorageClass %s exists, and Drover did not make it"}.fill(t, "db"), "-n shop delete storageclass db"},
		{phrase{"lifecycle", `"or create an Operation of type ReplaceMember with member: %s`}.fill(t, "db-0"), replace},
		{phrase{"lifecycle", "NoExecute, or create an Operation of type ReplaceMember with member: %s"}.fill(t, "db-0"), replace},
		{phrase{"engine/redis", "%s owns no slots but still holds"}.fill(t, "db-0"), replace},
		{phrase{"engine/gluster", "gluster volume heal %s info split-brain"}.fill(t, "files"), "drover connect -n shop rediscluster/db -- volume heal files info split-brain"},
	} {
		if got := commandsFor(troubled(t, "drc", v1.ReasonStarting, c.message)); !slices.Equal(got, []string{"kubectl " + c.command}) {
			t.Errorf("%q gives %q", c.message, got)
		}
	}
}

func TestTheOperatorsWordsOnAMemberGiveTheirRemedy(t *testing.T) {
	const edit, replace = "-n shop edit rediscluster/db", "drover replace -n shop rediscluster/db --member db-0"
	for _, c := range []struct{ message, command string }{
		{phrase{"lifecycle", "node %s has stopped reporting"}.fill(t, "n1"), "-n shop taint node n1 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"},
		{phrase{"lifecycle", "discard this one with an Operation of type ReplaceMember"}.fill(t), replace},
		{phrase{"engine/search", "discard it with an Operation of type ReplaceMember"}.fill(t), replace},
		{phrase{"lifecycle", "or is OOMKilled"}.fill(t), edit},
		{phrase{"agent", "(OOMKilled)"}.fill(t), edit},
	} {
		cluster := troubled(t, "drc", v1.ReasonStarting, "", v1.MemberStatus{Name: "db-0", Message: c.message})
		if got := commandsFor(cluster); !slices.Equal(got, []string{"kubectl " + c.command}) {
			t.Errorf("%q gives %q", c.message, got)
		}
	}
}

func TestADrainedNodeIsNamedBeforeTheSpec(t *testing.T) {
	const edit = "kubectl -n shop edit rediscluster/db"
	for cause, want := range map[string][]string{
		"1 node(s) were unschedulable, 2 node(s) didn't match PersistentVolume's node affinity": {"kubectl -n shop get nodes", edit},
		"3 Insufficient memory": {edit},
	} {
		cluster := troubled(t, "drc", v1.ReasonUnschedulable, "db-0 cannot be scheduled: 0/3 nodes are available: "+cause)
		if got := commandsFor(cluster); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", cause, got)
		}
	}
}

func TestTheOperatorsWordsOnALossSayWhatIsLost(t *testing.T) {
	message := phrase{"lifecycle", "%s. Bring a volume back, or go on"}.fill(t, "shard-0 has no copy left")
	if lost := whatIsLost(message); lost != "shard-0 has no copy left" {
		t.Errorf("%q gives %q", message, lost)
	}
}
