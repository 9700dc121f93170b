//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
)

// expectGlusterAnswers has a pod with no privilege say the first word of a client to glusterd and to a brick.
func expectGlusterAnswers(t *testing.T, p *glustertest.Pool, stranger func(*testing.T, string) string, answers string) {
	t.Helper()
	// This is the SunRPC call that lists a server's programs.
	const greeting = `\x80\0\0\x30\0\0\0\1\0\0\0\0\0\0\0\2\x07\x5b\xb8\x6d\0\0\0\1\0\0\0\1` + `\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0`
	brickPort := p.OnMember(t, 0, `tr '\0' '\n' </proc/$(cat /var/run/gluster/vols/*/"$HOSTNAME"-*.pid)/cmdline | grep -A1 -x -- --brick-port | tail -1`)
	for _, port := range []string{"24007", brickPort} {
		script := fmt.Sprintf(`answer=$(timeout 3 bash -c 'exec 3<>/dev/tcp/%s/%s; printf "%s" >&3; cat <&3' 2>/dev/null | tr -cd A-Z- || true)
			[[ $answer == *GF-DUMP* ]] && echo yes || echo no`, p.Pod(t, p.Member(0)).Status.PodIP, port, greeting)
		expectEqual(t, "whether port "+port+" answers", stranger(t, script), answers)
	}
}

func expectTLSTurnsOn(t *testing.T, p *busyPool) {
	t.Helper()
	p.AwaitAdvice(t, "set tls.disabled to false")
	expectGlusterAnswers(t, p.Pool, p.reader.Run, "no")
	harness.IgnorePolicies(t)
	expectGlusterAnswers(t, p.Pool, p.reader.Run, "yes")

	p.Edit(t, "tls: {disabled: false}")
	harness.AwaitWithin(t, 3*harness.Deadline, "it to wait for the pods", func() error { return p.Expect(harness.Stalled, true, p.writer.Pod.Name) })
	p.files.CheckUnbroken(t)
	p.files.Stop()
	harness.DeletePods(t, *p.writer.Pod, *p.reader.Pod)
	p.AwaitReady(t)

	for node := range 2 {
		user := p.claim.Use(t, nodeName(t, node))
		expectEqual(t, "the tree", user.Run(t, "echo works >file; sync -f .; "+sumTree), p.tree)
		expectGlusterAnswers(t, p.Pool, user.Run, "no")
	}
	glustertest.NewClaim(t, p.claim.Namespace, p.Class(), "more", "10Mi").AwaitBound(t)
	p.ExpectRefusal(t, "tls: {disabled: true}", "cannot be turned off")
}

func TestGlusterTurnsOnTLS(t *testing.T) {
	harness.NeedLab(t, "turns NetworkPolicies off")
	expectTLSTurnsOn(t, startBusyPoolWith(t, "members: 3, tls: {disabled: true}"))
}
