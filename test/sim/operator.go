package sim

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// idlePace is the controller's, when it has nothing to do and is not at rest.
const idlePace = 2 * time.Second

// leaderLease is how long an operator goes on that cannot renew its Lease.
const leaderLease = 2 * time.Second

var errCutOff = errors.New("the process has ended")

// operator is one run of the real controller, with a work queue in place of its manager.
type operator struct {
	*World
	alive      context.Context
	crash      context.CancelFunc
	reconciler reconcile.Reconciler
	queues     map[*Cluster]agent.Bell
	// Nothing that it sends arrives before startAt or stalledUntil.
	startAt, stalledUntil time.Duration
	stale                 staleness
	// hungUp holds whom to tell when an agent with that key ends a connection.
	hungUp map[string]func()
}

// staleness is a view that the cache goes on showing. Each kind has its own watch, so one may be spared.
type staleness struct {
	store  store
	spared reflect.Type
	until  time.Duration
}

// ambush is an event that waits for a point inside the operator's work.
type ambush struct {
	points int
	strike func()
}

func (w *World) startOperator(after time.Duration) {
	o := &operator{World: w, startAt: w.Now() + after, queues: map[*Cluster]agent.Bell{}, hungUp: map[string]func(){}}
	o.alive, o.crash = context.WithCancel(log.IntoContext(context.Background(), logr.Discard()))
	options := controller.Options{
		Network: &endpoint{World: w, operator: o}, Monitor: o, Agent: workload.Agent{Image: "drover"}, Images: w.engine.Driver.Images, Domain: "cluster.local", Namespace: "drover",
	}
	options.Outlasted = func() (outlasted bool) {
		w.Locked(func() { outlasted = w.Now() > w.frozenAt+leaderLease && w.Now() < w.thawAt })
		return outlasted
	}
	poke := func(name types.NamespacedName) { w.Locked(func() { o.wake(w.clusterIn(name.Namespace)) }) }
	o.reconciler = controller.New(o.alive, options, w.engine.Driver, controller.Clients{
		Cache: api{operator: o}, Live: api{operator: o, live: true}, Events: &record.FakeRecorder{}, Poke: poke,
	})
	w.operator = o
	for _, c := range w.clusters {
		o.wake(c)
	}
}

// CrashOperator ends the operator wherever it is. Another starts after the given time.
func (w *World) CrashOperator(downFor time.Duration) {
	w.operator.crash()
	w.startOperator(downFor)
}

func (o *operator) wake(c *Cluster) {
	if o.queues[c] == nil {
		o.queues[c] = agent.NewBell()
		go o.work(c, o.queues[c])
	}
	c.idle, c.rests = false, false
	o.queues[c].Ring()
}

// catchUp is the events of a watch that was behind.
func (o *operator) catchUp() {
	for _, c := range o.clusters {
		if c.rests && o.alive.Err() == nil {
			o.wake(c)
		}
	}
}

func (o *operator) work(c *Cluster, queue agent.Bell) {
	for after := time.Duration(0); ; {
		queue.Pause(o.alive, after)
		if o.send(time.Millisecond, false, "a watch", c.namespace) != nil {
			return
		}
		select { // The pass sees all that has happened until now.
		case <-queue:
		default:
		}
		result, err := o.reconciler.Reconcile(o.alive, reconcile.Request{NamespacedName: c.key(clusterName)})
		if after = result.RequeueAfter; err != nil {
			after = Tick
		}
		o.Locked(func() {
			if o.alive.Err() != nil {
				return
			}
			c.idle = after >= idlePace && len(queue) == 0
			if c.rests = c.idle && after > idlePace; c.rests {
				o.Tally["rest"]++
				o.Notef("operator", "%srests for %s", c.label(), after.Round(time.Second))
			}
		})
	}
}

// send is the time that a request takes to arrive. If it changes anything, an event may strike just before.
func (o *operator) send(least time.Duration, changes bool, what ...string) error {
	var held time.Duration
	o.Locked(func() {
		if changes && o.alive.Err() == nil && o.ambush.strike != nil {
			if o.ambush.points--; o.ambush.points == 0 {
				o.Tally["event within a pass"]++
				o.spring()
			}
		}
		held = max(o.startAt-o.Now(), o.stalledUntil-o.Now(), 0)
	})
	if !agent.Pause(o.alive, held+o.delay(least, what...)) || o.alive.Err() != nil {
		return errCutOff
	}
	return nil
}

func (w *World) spring() {
	if strike := w.ambush.strike; strike != nil {
		w.ambush = ambush{}
		strike()
	}
}

// Planned comes between a decision and all that follows from it.
func (o *operator) Planned(cluster v1.Cluster, snapshot *lifecycle.Snapshot, plan *lifecycle.Plan) {
	o.Locked(func() {
		if c := o.clusterIn(cluster.GetNamespace()); o.alive.Err() == nil {
			c.judge(snapshot, plan)
		}
	})
}

// Run is told of each step and each job.
func (o *operator) Run(about lifecycle.About, step func() error) (err error) {
	if o.options.Jinxed { // Steps begin in the same instant, and the Go scheduler must not choose which is struck.
		time.Sleep(o.delay(10*time.Microsecond, about.Message))
	}
	if !o.options.OnlyAfter {
		o.Locked(func() { o.jinx("before", about.Reason) })
	}
	if o.alive.Err() != nil {
		return errCutOff
	}
	err = step()
	o.Locked(func() {
		switch o.writes++; {
		case o.alive.Err() != nil:
			o.Tally["crash within a step"]++
		case err != nil:
			o.Notef("failure", "%s: %v", about.Message, err)
		default:
			o.Tally["step "+about.Reason]++
			o.jinx("after", about.Reason)
		}
	})
	return err
}

func (o *operator) jinx(when, reason string) {
	if point := "crash " + when + " " + reason; o.options.Jinxed && o.alive.Err() == nil && !o.jinxes[point] {
		o.jinxes[point] = true
		o.Tally[point]++
		o.Notef("event", "%s", point)
		o.CrashOperator(Tick)
	}
}
