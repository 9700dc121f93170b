package sim

import (
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"
)

// Tick is the step by which servers and Kubernetes move. Drover's own code runs at any moment between.
const Tick = 500 * time.Millisecond

const nodeCount = 4

// Options set a World up.
type Options struct {
	Spec Spec
	// Noise seeds all timing. With 0, what is modelled takes its shortest time.
	Noise uint64
	// LocalVolumes ties each volume to the node on which it was made.
	LocalVolumes bool
	// Jinxed makes the operator crash once before and once after each kind of step, anew after each event.
	Jinxed bool
	// OnlyAfter leaves out the crashes before. Some steps are not planned again once their record is saved, and would never get to the second.
	OnlyAfter bool
}

// Line is one entry of a trace.
type Line struct {
	At time.Duration
	// Source is one of event, step, routine, job, failure, status, operation, record, kube, engine and agent.
	Source, Text string
}

// World is a Kubernetes cluster with its operator.
type World struct {
	// Trace, if set, is told all that happens.
	Trace func(Line)
	// Tally counts what was exercised.
	Tally Tally

	mu       sync.Mutex
	options  Options
	engine   *Engine
	noise    *rand.Rand
	began    time.Time
	tickedAt time.Duration
	serial   int
	failure  error
	over     bool

	zones    int
	nodes    []*Node
	store    store
	clusters []*Cluster
	// containers are those that run, also for pods that were deleted by force.
	containers []*container

	operator *operator
	// The API server answers nothing from frozenAt to thawAt.
	frozenAt, thawAt time.Duration
	// lostVerb is one whose calls get no answer.
	lostVerb string
	// writes counts the operator's steps, and its writes to the API server.
	writes int
	// faultAt is when the last event struck.
	faultAt time.Duration
	ambush  ambush
	jinxes  map[string]bool
}

// Run gives play a cluster that has just been applied, and ends all that runs when play returns. Only one runs at a time.
func Run(t *testing.T, engine *Engine, options Options, play func(*testing.T, *Cluster)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Two threads would wake each other at every message.
	cryptotest.SetGlobalRandom(t, options.Noise)
	mountSimulatedDisks()
	synctest.Test(t, func(t *testing.T) {
		w := &World{
			Tally: Tally{}, options: options, engine: engine, noise: rand.New(rand.NewPCG(options.Noise, 0)),
			began: time.Now().Add(-Tick), tickedAt: Tick, store: store{}, jinxes: map[string]bool{},
		}
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(agentLog{w}))
		w.mu.Lock()
		defer w.end()
		if engine.Zones > 0 {
			w.zones = 1 + w.Roll(engine.Zones)
		}
		for range nodeCount {
			w.addNode()
		}
		w.addStorageClass()
		w.startOperator(0)
		play(t, w.addCluster("original", options.Spec, nil))
	})
}

func (w *World) end() {
	w.Trace, w.over = nil, true
	w.operator.crash()
	for _, c := range slices.Clone(w.containers) {
		c.kill(ContainerKill)
	}
	w.mu.Unlock()
	time.Sleep(10 * time.Minute) // Each goroutine finds in this time that it is cut off.
}

// Now is the time since the world began. It is never 0.
func (w *World) Now() time.Duration { return time.Since(w.began) }

// Roll returns a number below n, and always 0 in a world without noise.
func (w *World) Roll(n int) int {
	if w.options.Noise == 0 {
		return 0
	}
	return w.noise.IntN(n)
}

// Jitter returns up to the given number of ticks.
func (w *World) Jitter(ticks int) time.Duration { return time.Duration(w.Roll(ticks+1)) * Tick }

// delay is between least and five times that. It follows from what is delayed and when, and not from the order in which
// goroutines ask. So almost nothing happens in the same instant, and the clock decides what the Go scheduler otherwise would.
func (w *World) delay(least time.Duration, what ...string) time.Duration {
	sum := fnv.New64a()
	_, _ = sum.Write(strconv.AppendUint(strconv.AppendInt(nil, int64(w.Now()), 16), w.options.Noise, 16))
	for _, word := range what {
		_, _ = sum.Write([]byte(word))
	}
	return least + time.Duration(sum.Sum64()%uint64(4*least))
}

// NewID returns a name that nothing has had.
func (w *World) NewID(prefix string) string {
	w.serial++
	return prefix + strconv.Itoa(w.serial)
}

// Failf reports a broken invariant, which ends the run.
func (w *World) Failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("%w (at %s)", fmt.Errorf(format, args...), w.Now().Round(time.Millisecond))
	}
}

// Failure is the first invariant that broke, or nil.
func (w *World) Failure() error { return w.failure }

// Notef adds a line to the trace.
func (w *World) Notef(source, format string, args ...any) {
	if w.Trace != nil {
		w.Trace(Line{w.Now(), source, fmt.Sprintf(format, args...)})
	}
}

// Wait lets time pass, up to the tick that ends the span.
func (w *World) Wait(span time.Duration) {
	for end := w.Now() + span; w.Now() < end && w.failure == nil; {
		w.tickedAt = w.Now().Truncate(Tick) + Tick
		containers := slices.Clone(w.containers)
		w.Aside(func() {
			time.Sleep(w.tickedAt - w.Now())
			for _, c := range containers {
				c.probe()
			}
		})
		w.watchNodes()
		for _, c := range w.clusters {
			c.tick()
		}
	}
}

// Aside does work without the world's lock, as all must that waits or calls Drover's code.
func (w *World) Aside(work func()) {
	w.mu.Unlock()
	defer w.mu.Lock()
	work()
}

// Locked is for the code that Drover calls.
func (w *World) Locked(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

// After does work later, between two ticks if need be.
func (w *World) After(span time.Duration, work func()) {
	time.AfterFunc(span, func() {
		w.Locked(func() {
			if !w.over {
				work()
			}
		})
	})
}
