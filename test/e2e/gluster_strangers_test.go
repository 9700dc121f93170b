//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
)

// TestGlusterAdmitsNoStranger has a pod with no privilege say the first word of a client to each server.
func TestGlusterAdmitsNoStranger(t *testing.T) {
	// This is the SunRPC call that lists a server's programs.
	const greeting = `\x80\0\0\x30\0\0\0\1\0\0\0\0\0\0\0\2\x07\x5b\xb8\x6d\0\0\0\1\0\0\0\1` + `\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0`
	for i, c := range []struct{ name, fields, answers string }{
		{"with tls.disabled", "members: 3, tls: {disabled: true}", "yes"}, {"by default", "members: 3", "no"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := glustertest.Watched(t, harness.NamedNamespace(t, harness.PoolNamespaces[i]), "storage")
			p.Create(t, c.fields)
			p.AwaitReady(t)
			user := glustertest.NewClaim(t, harness.NewNamespace(t), p.Class(), "files", "10Mi").Use(t, nodeName(t, 0))
			user.Run(t, "echo works >file; sync -f .")
			brickPort := p.OnMember(t, 0, `tr '\0' '\n' </proc/$(cat /var/run/gluster/vols/*/"$HOSTNAME"-*.pid)/cmdline | grep -A1 -x -- --brick-port | tail -1`)
			for _, port := range []string{"24007", brickPort} {
				script := fmt.Sprintf(`exec 3<>/dev/tcp/%s/%s; printf '%s' >&3; answer=$(timeout 3 cat <&3 | tr -cd A-Z- || true); [[ $answer == *GF-DUMP* ]] && echo yes || echo no`,
					p.Pod(t, p.Member(0)).Status.PodIP, port, greeting)
				expectEqual(t, "whether port "+port+" answers", user.Run(t, script), c.answers)
			}
		})
	}
}
