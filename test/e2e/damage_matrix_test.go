//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
)

// fileKind is all files of one kind on a volume. A cell of the matrix spoils them all at once.
type fileKind struct {
	name     string
	patterns []string
}

var (
	agentFiles = []fileKind{{"notes", []string{"drover/*.json"}}, {"twins", []string{"drover/*.json.twin"}}}
	redisFiles = append([]fileKind{
		{"log", []string{"appendonlydir/*.incr.aof"}}, {"base", []string{"appendonlydir/*.base.rdb"}}, {"manifest", []string{"appendonlydir/*.manifest"}},
	}, agentFiles...)
	zooKeeperFiles = append([]fileKind{
		{"log", []string{"version-2/log.*"}}, {"snapshot", []string{"version-2/snapshot.*"}}, {"epochs", []string{"version-2/*Epoch"}},
		{"membership", []string{"conf/zoo.cfg.dynamic.*"}}, {"config", []string{"conf/zoo.cfg", "myid"}},
	}, agentFiles...)
	searchFiles = append([]fileKind{
		{"cluster state", []string{"data/nodes/0/_state/segments_*", "data/nodes/0/_state/_*"}},
		{"state files", []string{"data/nodes/0/_state/*.st", "data/nodes/0/node.lock", "data/nodes/0/indices/*/_state/*.st", "data/nodes/0/indices/*/*/_state/*.st"}},
		{"translog", []string{"data/nodes/0/indices/*/*/translog/*.tlog"}}, {"checkpoint", []string{"data/nodes/0/indices/*/*/translog/*.ckp"}},
		{"segments", []string{"data/nodes/0/indices/*/*/index/_*"}}, {"commit", []string{"data/nodes/0/indices/*/*/index/segments_*"}},
	}, agentFiles...)
)

// TestDamageMatrix runs a sample of its cells. DROVER_MATRIX=N runs one in N of all.
func TestDamageMatrix(t *testing.T) {
	harness.NeedLab(t, "damages volumes")
	for _, engine := range []struct {
		name  string
		kind  subjectKind
		files []fileKind
		oneIn int
	}{
		{"Redis", redisClusterOf(redistest.Redis88), append([]fileKind{{"nodes.conf", []string{"nodes.conf"}}}, redisFiles...), 3},
		{"Valkey", redisOf(redistest.Valkey91, "members: 2"), redisFiles, 3},
		{"ZooKeeper", zooKeeper, zooKeeperFiles, 7},
		{"OpenSearch", searchOf(3), searchFiles, 7},
	} {
		t.Run(engine.name, func(t *testing.T) {
			t.Parallel()
			oneIn, _ := strconv.Atoi(os.Getenv("DROVER_MATRIX"))
			s, cell := engine.kind.start(t, harness.NewNamespace(t), ""), 0
			for _, files := range engine.files {
				for _, damage := range harness.Damages {
					for _, role := range []string{"leader", "follower"} {
						if cell++; cell%cmp.Or(oneIn, engine.oneIn) == 0 {
							s.Step(t, files.name+" "+damage.Name+" on the "+role, func(t *testing.T) { s.outlive(t, damage, files, role == "leader") })
						}
					}
				}
			}
		})
	}
}

func (s *subject) outlive(t *testing.T, damage harness.Damage, files fileKind, onLeader bool) {
	if s.Kind == searchtest.Kind { // Or there would be no segments.
		(&searchtest.Cluster{Cluster: s.Cluster}).Call(t, "POST /_flush", "")
		s.ledger.AwaitWrites(t)
	}
	pod := s.member(t, onLeader)
	harness.WhileDown(t, func() {
		s.ledger.Crash(s.lagging, func() { damage.Do(t, pod, files.patterns...) })
	}, pod)
	s.AwaitCondition(t, harness.Ready, false)
	s.settle(t)
}

func TestDiskFillsAndGrows(t *testing.T) {
	harness.NeedLab(t, "fills volumes")
	for name, kind := range map[string]subjectKind{
		"Redis": redisClusterOf(redistest.Redis72), "Valkey": redisOf(redistest.Valkey91, "members: 2"), "ZooKeeper": zooKeeper, "OpenSearch": searchOf(3),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			size := 40
			s := kind.start(t, harness.NewNamespace(t), fmt.Sprintf("storage: {className: bounded, size: %dMi}", size))
			for _, role := range []string{"leader", "follower"} {
				s.Step(t, "on the "+role, func(t *testing.T) {
					pod := s.member(t, role == "leader")
					harness.FillVolume(t, pod, 256<<20)
					s.AwaitTrouble(t, pod.Name, "full|space")
					harness.Hold(t, 3*quietPeriod, "it is not Ready", func() error { return s.Expect(harness.Ready, false) })
					size += 40
					s.Edit(t, fmt.Sprintf("storage: {size: %dMi}", size))
					s.settle(t)
					restartAll(t, s.Cluster)
					s.settle(t)
				})
			}
		})
	}
}

func restartAll(t *testing.T, c *harness.Cluster) {
	t.Helper()
	pods := c.Pods(t)
	harness.DeletePods(t, pods...)
	for _, pod := range pods {
		harness.AwaitSuccessor(t, pod)
	}
}
