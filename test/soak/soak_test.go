//go:build soak

package soak

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestMain(m *testing.M) { os.Exit(redistest.Main(m)) }

// TestSoak runs each word of DROVER_SOAK_ENGINES in turn. Engines that are joined by + run together, under the same faults.
func TestSoak(t *testing.T) {
	harness.NeedLab(t, "breaks nodes")
	length, err := time.ParseDuration(cmp.Or(os.Getenv("DROVER_SOAK_TIME"), "30m"))
	harness.Must(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("DROVER_SOAK_SEED"), fmt.Sprint(time.Now().Unix())), 10, 64)
	harness.Must(t, err)
	for engines := range strings.FieldsSeq(cmp.Or(os.Getenv("DROVER_SOAK_ENGINES"), "rediscluster redis zookeeper search gluster")) {
		t.Run(engines, func(t *testing.T) {
			subjects, rounds := start(t, engines), uint64(0)
			began := time.Now()
			for ; time.Since(began) < length; rounds++ {
				playRound(t, subjects, seed+rounds)
			}
			t.Logf("%d rounds from seed %d, in %s", rounds, seed, time.Since(began).Round(time.Second))
		})
	}
}

// TestRoundsThatOnceFailed plays each on clusters that have just formed.
func TestRoundsThatOnceFailed(t *testing.T) {
	harness.NeedLab(t, "breaks nodes")
	for _, kept := range []struct {
		engines string
		seed    uint64
	}{
		{"rediscluster+redis+zookeeper", 100},        // Sentinels that had voted took each other for unreachable.
		{"search+gluster", 200},                      // Status claimed Available while writes waited for a node with no power.
		{"search", 207},                              // OpenSearch promoted replicas with no new term, and they took no writes.
		{"gluster", 208},                             // The search for split files ran all through a heal, which did not end in time.
		{"rediscluster+redis+zookeeper+search", 218}, // The agent hung up on a slow mntr, which kept the leader slow.
	} {
		t.Run(kept.engines, func(t *testing.T) { playRound(t, start(t, kept.engines), kept.seed) })
	}
}

func start(t *testing.T, engines string) (subjects []*subject) {
	t.Helper()
	for engine := range strings.SplitSeq(engines, "+") {
		if starters[engine] == nil {
			t.Fatalf("there is no engine %q", engine)
		}
		subjects = append(subjects, starters[engine](t))
	}
	return subjects
}

// playRound makes an edit and a fault that strikes while it is carried out. All its choices follow from the seed, but not its timing.
func playRound(t *testing.T, subjects []*subject, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	r := &round{subjects: subjects, random: random}
	fault := pick(random, faults)
	passed := t.Run(fmt.Sprint(seed, " ", fault.name), func(t *testing.T) {
		defer func() {
			for _, s := range subjects {
				if t.Failed() {
					s.Namespace.Dump(t)
				}
			}
		}()
		fault.play(t, r)
		for _, s := range subjects {
			s.settle(t)
		}
	})
	if !passed || t.Failed() {
		t.FailNow()
	}
}

type round struct {
	subjects []*subject
	random   *rand.Rand
}

func (r *round) wait(longest time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(longest))))
}

func (r *round) edit(t *testing.T) {
	for _, s := range r.subjects {
		edit := s.pickEdit(r.random)
		t.Logf("%s %s: %s", time.Now().UTC().Format(time.TimeOnly), s.Kind.Name, edit)
		s.Edit(t, edit)
	}
	r.wait(10 * time.Second)
}

// onMembers strikes one member of each cluster.
func (r *round) onMembers(t *testing.T, strike func(*subject, corev1.Pod)) {
	for _, s := range r.subjects {
		pods, turn := slices.DeleteFunc(s.Pods(t), func(pod corev1.Pod) bool { return strings.Contains(pod.Name, "mounter") }), r.random.IntN(1000)
		pod := pods[turn%len(pods)]
		t.Logf("%s strikes %s", time.Now().UTC().Format(time.TimeOnly), pod.Name)
		s.crash(func() { strike(s, pod) })
	}
}

func (r *round) onNode(t *testing.T, fail func(*testing.T, string) (mend func())) {
	r.edit(t)
	nodes := harness.Nodes(t)
	for _, s := range r.subjects {
		nodes = slices.DeleteFunc(nodes, func(node corev1.Node) bool { return node.Name == s.client })
	}
	var mend func()
	node := pick(r.random, nodes).Name
	t.Logf("%s strikes %s", time.Now().UTC().Format(time.TimeOnly), node)
	fault := func() { mend = fail(t, node) }
	for _, s := range r.subjects {
		inner := fault
		fault = func() { s.crash(inner) }
	}
	fault()
	r.wait(45 * time.Second)
	mend()
}

// A volume is lost before the edit, since losing one while its copy restarts would be two faults.
var faults = []struct {
	name string
	play func(*testing.T, *round)
}{
	{"a second edit", func(t *testing.T, r *round) { r.edit(t); r.edit(t) }},
	{"a pod is killed", func(t *testing.T, r *round) {
		r.edit(t)
		r.onMembers(t, func(_ *subject, pod corev1.Pod) {
			if err := harness.TryKill(pod); err != nil {
				t.Log("it was not running")
			}
		})
	}},
	{"the operator is killed", func(t *testing.T, r *round) { r.edit(t); harness.KillOperator(t) }},
	{"a node loses power", func(t *testing.T, r *round) { r.onNode(t, harness.PowerOff) }},
	{"a node is cut off", func(t *testing.T, r *round) { r.onNode(t, harness.Unplug) }},
	{"a volume is lost", func(t *testing.T, r *round) {
		wipes := r.random.IntN(2) == 0
		r.onMembers(t, func(s *subject, pod corev1.Pod) {
			if !wipes || s.server == "" {
				harness.DeleteWithVolumes(t, pod)
				return
			}
			harness.Signal(t, pod, s.server, "STOP")
			harness.WipeVolume(t, pod)
			harness.Kill(t, pod)
		})
		r.edit(t)
	}},
}
