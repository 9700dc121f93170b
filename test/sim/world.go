package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// Tick is the step of the virtual clock.
const Tick = 500 * time.Millisecond

const (
	clusterName = "c"
	nodeCount   = 4
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Options set a World up.
type Options struct {
	Spec Spec
	// Noise seeds all timing. With 0, everything takes its shortest time.
	Noise uint64
	// LocalVolumes ties each volume to the node on which it was made.
	LocalVolumes bool
	// Jinxed makes the operator crash once before and once after each kind of step, anew after each event.
	Jinxed bool
}

// Line is one entry of a trace.
type Line struct {
	At time.Duration
	// Source is one of event, step, job, status, operation, kube and engine.
	Source, Text string
}

// World is one cluster with all that surrounds it.
type World struct {
	// Trace, if set, is told all that happens.
	Trace func(Line)
	// Tally counts what was exercised.
	Tally Tally

	options Options
	engine  *Engine
	model   Model
	noise   *rand.Rand
	now     time.Duration
	serial  int
	failure error

	zones int
	nodes []*Node
	sets  []statefulSet
	// pods and claims are the objects in the API. A pod that was deleted by force may still be among the running.
	pods, running []*Pod
	claims        []*Volume
	operations    []*operation

	offered, accepted *checkedSpec
	generation        int64
	record            lifecycle.Record
	status            v1.ClusterStatus
	// writes counts all that the operator has written or sent.
	writes int

	operator *operator
	ambush   ambush
	jinxes   map[string]bool
	// overstatedSince is when status began to say Ready against the truth, or 0.
	overstatedSince time.Duration
}

// NewWorld returns a world in which the cluster has just been applied.
func NewWorld(engine *Engine, options Options) *World {
	w := &World{
		Tally: Tally{}, options: options, engine: engine, now: Tick, noise: rand.New(rand.NewPCG(options.Noise, 0)),
		record: lifecycle.Record{Format: lifecycle.RecordFormat, ClusterID: "simulated"}, jinxes: map[string]bool{},
	}
	if engine.Zones > 0 {
		w.zones = 1 + w.Roll(engine.Zones)
	}
	for range nodeCount {
		w.addNode()
	}
	w.model, w.operator = engine.New(w), &operator{}
	w.Apply(options.Spec)
	return w
}

// Now is the time since the world began. It is never 0.
func (w *World) Now() time.Duration { return w.now }

// Time is Now on the wall clock.
func (w *World) Time() time.Time { return dawn.Add(w.now) }

// Roll returns a number below n, and always 0 in a world without noise.
func (w *World) Roll(n int) int {
	if w.options.Noise == 0 {
		return 0
	}
	return w.noise.IntN(n)
}

// Jitter returns up to the given number of ticks.
func (w *World) Jitter(ticks int) time.Duration { return time.Duration(w.Roll(ticks+1)) * Tick }

// NewID returns a name that nothing has had.
func (w *World) NewID(prefix string) string {
	w.serial++
	return prefix + strconv.Itoa(w.serial)
}

// Failf reports a broken invariant, which ends the run.
func (w *World) Failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("%w (at %s)", fmt.Errorf(format, args...), w.now)
	}
}

// Failure is the first invariant that broke, or nil.
func (w *World) Failure() error { return w.failure }

// Notef adds a line to the trace.
func (w *World) Notef(source, format string, args ...any) {
	if w.Trace != nil {
		w.Trace(Line{w.now, source, fmt.Sprintf(format, args...)})
	}
}

// Status is the one that the operator last wrote.
func (w *World) Status() *v1.ClusterStatus { return &w.status }

// Wait lets time pass.
func (w *World) Wait(span time.Duration) {
	for end := w.now + span; w.now < end && w.failure == nil; {
		w.tick()
		w.operate()
	}
}

// Close ends the operator's jobs.
func (w *World) Close() { w.operator.endJobs() }

// tick moves everything but the operator.
func (w *World) tick() {
	w.now += Tick
	w.watchNodes()
	w.runKubelets()
	w.releaseClaims()
	w.runStatefulSets()
	w.schedule()
	w.model.Tick()
}
