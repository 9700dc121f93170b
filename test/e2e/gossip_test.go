//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

// Packets that cross while a cluster forms can leave this view behind. Here it is written into nodes.conf.
func TestAReplicaThatIsTakenForAPrimary(t *testing.T) {
	harness.NeedLab(t, "edits a file on a volume")
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Engine: redistest.Valkey91, Shards: 3, Members: 2})
	before := c.Settle(t)
	outranked := slices.IndexFunc(before.Primaries(), func(m redistest.Member) bool {
		return m.Info["cluster_my_epoch"] != m.Info["cluster_current_epoch"]
	})
	primary := before.Primaries()[outranked]
	replica := before.Shard(primary.Shard).Replicas()[0]
	viewer := before.Replicas().Where(func(m redistest.Member) bool { return m.Shard != primary.Shard })[0]

	harness.Signal(t, viewer.Pod, "valkey-server", "STOP")
	harness.RewriteOnVolume(t, viewer.Pod, "nodes.conf", func(text string) string {
		role := regexp.MustCompile(`(?m)^(` + replica.Self.ID + ` \S+) slave \S+ \d+ \d+ \d+`)
		return role.ReplaceAllString(text, "$1 master - 0 0 "+primary.Info["cluster_current_epoch"])
	})
	harness.Kill(t, viewer.Pod, "valkey-server")
	harness.Await(t, "the server to drop what the replica says", func() error {
		log, err := harness.Logs(viewer.Pod, nil)
		if err != nil {
			return err
		}
		return harness.Says(log, "Ignore stale message from "+replica.Self.ID)
	})

	harness.Await(t, "it to see the replica as one", func() error {
		for _, member := range c.Survey(t).Where(func(m redistest.Member) bool { return m.Pod.Name == viewer.Pod.Name }) {
			if slices.ContainsFunc(member.View, func(n redistest.Node) bool { return n.ID == replica.Self.ID && n.PrimaryID == primary.Self.ID }) {
				return nil
			}
		}
		return fmt.Errorf("%s does not list %s as a replica", viewer.Pod.Name, replica.Pod.Name)
	})
	expectSameSlots(t, before, c.Settle(t))
}
