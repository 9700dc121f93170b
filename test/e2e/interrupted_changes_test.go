//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/searchtest"
)

const firstStorage = "storage: {className: bounded, size: 256Mi}"

// changing is a cluster of any kind under load, which begins with firstStorage.
type changing struct {
	*harness.Cluster
	// load, if set, starts the writes of one step.
	load   func(t *testing.T)
	settle func(t *testing.T)
	// liveMemory is a higher memory limit, for a server that takes one with no restart.
	liveMemory string
}

func changingDatabase(kind subjectKind, liveMemory, more string) func(*testing.T) *changing {
	return func(t *testing.T) *changing {
		s := kind.start(t, harness.NewNamespace(t), firstStorage+", "+more)
		return &changing{Cluster: s.Cluster, liveMemory: liveMemory, settle: func(t *testing.T) {
			harness.AwaitWithin(t, 3*harness.Deadline, "the change to end", func() error { return s.Expect(harness.Ready, true) })
			s.settle(t)
		}}
	}
}

// TestInterruptedChanges makes each change twice: it is taken back half way, and then it outlives the operator.
func TestInterruptedChanges(t *testing.T) {
	harness.NeedLab(t, "uses the lab's storage classes")
	for name, start := range map[string]func(*testing.T) *changing{
		"RedisCluster":  changingDatabase(redisClusterOf(redistest.Redis72), "512Mi", ""),
		"Redis":         changingDatabase(redisOf(redistest.Valkey91, "members: 2, sentinel: {}"), "512Mi", ""),
		"ZooKeeper":     changingDatabase(zooKeeper, "", ""),
		"SearchCluster": changingDatabase(searchOf(1), "", searchtest.NoWatermarks),
		"GlusterPool":   changingPool,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			c.growAhead(t)

			first := volumeKind{"bounded", "512Mi"}
			c.Edit(t, "storage: {size: "+first.size+", autoGrow: null}")
			c.Object.AwaitCondition(t, harness.Ready, true)
			small, large := volumeKind{"fixed", "512Mi"}, volumeKind{"fixed", "1Gi"}
			c.move(t, "another class", first, small)
			c.move(t, "growth with no expansion", small, large)
			c.move(t, "shrinking", large, small)
			c.resizeInPlace(t)
		})
	}
}

func (c *changing) step(t *testing.T, name string, step func(*testing.T)) {
	t.Helper()
	c.Step(t, name, func(t *testing.T) {
		if c.load != nil {
			c.load(t)
		}
		step(t)
	})
}

// dataPods leaves out Sentinels, which have resources and a volume size of their own.
func (c *changing) dataPods(t *testing.T) []corev1.Pod {
	t.Helper()
	return slices.DeleteFunc(c.Pods(t), func(pod corev1.Pod) bool { return strings.Contains(pod.Name, "sentinel") })
}

func (c *changing) resizeInPlace(t *testing.T) {
	before := c.Pods(t)
	begin := func(t *testing.T, more string) {
		c.Edit(t, "resources: {requests: {cpu: 70m}"+more+"}")
		harness.AwaitClosely(t, "a pod to ask for more CPU", func() error {
			if !slices.ContainsFunc(c.dataPods(t), func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Resources.Requests.Cpu().String() == "70m" }) {
				return errors.New("none does")
			}
			return nil
		})
	}
	expectResized := func(t *testing.T, cpu, memory string) {
		c.settle(t)
		expectSamePods(t, c.Cluster, before)
		for _, pod := range c.dataPods(t) {
			engine := pod.Status.ContainerStatuses[0]
			expectEqual(t, "the restarts of "+pod.Name, engine.RestartCount, 0)
			expectEqual(t, "the CPU that "+pod.Name+" asks for", pod.Spec.Containers[0].Resources.Requests.Cpu().String(), cpu)
			expectEqual(t, "the CPU of "+pod.Name, engine.Resources.Requests.Cpu().String(), cpu)
			if memory != "" {
				expectEqual(t, "the memory of "+pod.Name, engine.Resources.Limits.Memory().String(), memory)
			}
		}
	}

	c.step(t, "a resize is taken back", func(t *testing.T) {
		begin(t, "") // To take more memory back would restart the pod.
		c.Edit(t, "resources: {requests: null}")
		expectResized(t, "50m", "")
	})
	c.step(t, "a resize outlives the operator", func(t *testing.T) {
		var memory string
		if c.liveMemory != "" {
			memory = ", limits: {memory: " + c.liveMemory + "}"
		}
		begin(t, memory)
		harness.KillOperator(t)
		expectResized(t, "70m", c.liveMemory)
	})
}

// crowd adds to a file until the pod's volume is 70% full, which autoGrow acts on and no server minds.
func crowd(t *testing.T, ballast *os.File) {
	t.Helper()
	var disk syscall.Statfs_t
	harness.Must(t, syscall.Statfs(ballast.Name(), &disk))
	for range (int64(disk.Bfree) - int64(disk.Blocks)*3/10) * disk.Bsize >> 20 {
		_, err := ballast.Write(make([]byte, 1<<20))
		harness.Must(t, err)
	}
}

// holdLastGrowth sets a quota under which all volumes but one can grow by so much, since the lab expands them in no time.
func (c *changing) holdLastGrowth(t *testing.T, mebibytes int) (release func()) {
	t.Helper()
	bytes := int64((len(c.dataPods(t)) - 1) * mebibytes << 20)
	for _, claim := range c.Namespace.Claims(t) {
		bytes += claim.Spec.Resources.Requests.Storage().Value()
	}
	c.Namespace.Kubectl(t, "create", "quota", "storage", fmt.Sprint("--hard=requests.storage=", bytes))
	harness.Await(t, "the quota to count", func() error {
		return harness.Says(c.Namespace.Kubectl(t, "get", "quota", "storage", "-o", "jsonpath={.status.used}"), "storage")
	})
	return func() { c.Namespace.Kubectl(t, "delete", "quota", "storage") }
}

func (c *changing) growAhead(t *testing.T) {
	// A growth that no volume has got is given up, and the quota holds back a lone member's only one.
	kept, limit := 385, 448
	if len(c.dataPods(t)) == 1 {
		kept, limit = 256, 385
	}
	autoGrow := fmt.Sprintf("storage: {autoGrow: {limit: %dMi}}", limit)
	ballast, err := os.Create(filepath.Join(harness.VolumePath(t, c.dataPods(t)[0]), "ballast"))
	harness.Must(t, err)
	defer func() { harness.Must(t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }()
	begin := func(t *testing.T, mebibytes int) (release func()) {
		release = c.holdLastGrowth(t, mebibytes)
		c.Edit(t, autoGrow)
		crowd(t, ballast)
		c.Object.AwaitCondition(t, harness.Ready, false, "exceeded quota")
		return release
	}

	c.step(t, "autoGrow is taken back", func(t *testing.T) {
		release := begin(t, 385-256)
		c.Edit(t, "storage: {autoGrow: null}")
		release()
		c.settle(t)
		expectVolumes(t, c.Cluster, "bounded", fmt.Sprint(kept, "Mi"))
		crowd(t, ballast)
		harness.Hold(t, quietPeriod, "it grows no further", func() error { return c.Expect(harness.Ready, true) })
		expectVolumes(t, c.Cluster, "bounded", fmt.Sprint(kept, "Mi"))
	})
	c.step(t, "autoGrow outlives the operator", func(t *testing.T) {
		release := begin(t, limit-kept)
		harness.KillOperator(t)
		release()
		c.settle(t)
		expectVolumes(t, c.Cluster, "bounded", fmt.Sprint(limit, "Mi"))
		crowd(t, ballast)
		c.AwaitAdvice(t, "may grow no further")
	})
}

type volumeKind struct{ class, size string }

func (v volumeKind) fields() string {
	return fmt.Sprintf("storage: {className: %s, size: %s}", v.class, v.size)
}

// move interrupts when the first member has lost its old volume, and has yet to fill its new one.
func (c *changing) move(t *testing.T, name string, from, to volumeKind) {
	members := len(c.Pods(t))
	begin := func(t *testing.T) {
		before := c.Namespace.Claims(t)
		replaces := func(claim corev1.PersistentVolumeClaim) bool {
			return slices.ContainsFunc(before, func(old corev1.PersistentVolumeClaim) bool { return old.Name == claim.Name && old.UID != claim.UID })
		}
		c.Edit(t, to.fields())
		harness.AwaitWithin(t, 2*harness.Deadline, "a member to get a new volume", func() error {
			if !slices.ContainsFunc(c.Namespace.Claims(t), replaces) {
				return fmt.Errorf("none has:%s", c.Status(t).Summary())
			}
			return nil
		})
	}
	expectEnd := func(t *testing.T, want volumeKind) {
		c.settle(t)
		expectVolumes(t, c.Cluster, want.class, want.size)
		expectEqual(t, "the number of pods", len(c.Pods(t)), members)
	}

	t.Run(name+" is planned", func(t *testing.T) { expectPlan(t, c.Cluster, to.fields(), "deleting the volume of") })
	c.step(t, name+" is taken back", func(t *testing.T) {
		begin(t)
		c.Edit(t, from.fields())
		expectEnd(t, from)
	})
	c.step(t, name+" outlives the operator", func(t *testing.T) {
		begin(t)
		harness.KillOperator(t)
		expectEnd(t, to)
	})
}
