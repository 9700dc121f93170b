package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
)

const (
	maxEvents = 8
	// settleLimit exceeds the longest wait that is meant to end by itself, a Switchover's deadline.
	settleLimit = 6 * time.Minute
	// adviceInterval is how often a person looks at the status.
	adviceInterval = 3 * time.Second
	silenceSpan    = 3 * idlePace
	// timeToRest is how long a Ready cluster takes to come to rest, with room to spare.
	timeToRest = 20 * time.Second
)

// Script is all that is chosen for one run.
type Script struct {
	Options
	// Early lets the events begin while the cluster forms. Copied has its namespace copied once it has, and the events begin then.
	// Rested holds them back until the operator has left the watching to the agents.
	Early, Copied, Rested bool
	Events                []Event
}

// Event is one entry of a Script.
type Event struct {
	Kind string
	Pick int
	// Within, unless 0, holds the event back until the operator is about to write or send something for that many times.
	Within int
	// Then is the time until the next event.
	Then time.Duration
}

// ScriptOf draws the script of a seed.
func ScriptOf(engine *Engine, seed int) Script {
	dice := rand.New(rand.NewPCG(uint64(seed), 1))
	var kinds []string
	faults := engine.faults()
	if seed >= DayTwo {
		faults = append(faults, dayTwoFaults...)
	}
	for _, fault := range faults {
		kinds = append(kinds, slices.Repeat([]string{fault.Name}, fault.Weight)...)
	}
	spec := Spec{Groups: choose(engine.Groups, dice.Int()), Members: choose(engine.Members, dice.Int()), Version: choose(engine.Versions, dice.Int()), VolumeSize: 2 << 30}
	script := Script{Spec: spec, Noise: uint64(seed), LocalVolumes: dice.IntN(2) == 0, Jinxed: dice.IntN(8) == 0, Early: dice.IntN(8) == 0}
	script.Copied = dice.IntN(10) == 0 && !script.Early && !slices.Contains(engine.Lacks, copyEvent)
	script.Rested = seed%5 == 4 && !script.Early
	script.OnlyAfter = seed%3 == 0
	for range 1 + dice.IntN(maxEvents) {
		script.Events = append(script.Events, Event{
			Kind: choose(kinds, dice.Int()), Pick: dice.IntN(1 << 16), Within: max(dice.IntN(16)-7, 0), Then: choose(append([]time.Duration{0}, spans...), dice.Int()),
		})
	}
	return script
}

// Run plays the script, and returns the first invariant that broke.
func (s Script) Run(t *testing.T, engine *Engine, tally Tally, trace func(Line)) (failure error) {
	Run(t, engine, s.Options, func(_ *testing.T, c *Cluster) {
		if c.Tally, c.Trace = tally, trace; !s.Early {
			c.Settle()
		}
		if s.Rested {
			c.Wait(timeToRest)
		}
		if s.Copied && c.failure == nil {
			tally[copyEvent]++
			c.copyNamespace()
		}
		for _, event := range s.Events {
			c.play(event)
		}
		c.spring()
		c.Wait(Tick)
		c.Notef("event", "faults stop")
		c.Heal()
		if spec := c.spec; spec.Stopped {
			spec.Stopped = false
			c.Apply(spec)
		}
		c.Settle()
		c.ExpectSilence()
		failure = c.failure
	})
	return failure
}

func (c *Cluster) play(event Event) {
	if c.failure != nil {
		return
	}
	faults := append(c.engine.faults(), dayTwoFaults...)
	fault := faults[slices.IndexFunc(faults, func(fault Fault) bool { return fault.Name == event.Kind })]
	strike := func() {
		clear(c.jinxes)
		c.Tally["event "+fault.Name]++
		c.Notef("event", "%s", fault.Name)
		c.faultAt = c.Now()
		fault.Happen(c, event.Pick)
	}
	if event.Within == 0 {
		strike()
	} else {
		c.spring()
		c.ambush = ambush{event.Within, strike}
	}
	c.Wait(event.Then)
}

// Settled reports whether status rightly says Ready, with no Operation or job left.
func (c *Cluster) Settled() bool {
	if !c.shows(v1.Ready) || c.whyUnready() != "" {
		c.unreadyAt = c.Now()
	}
	watchedAt := c.observedAt
	if c.rests {
		watchedAt = max(watchedAt, c.Now()-readyGrace)
	}
	current := c.Status().ObservedGeneration == c.object().GetGeneration() && watchedAt > max(c.operator.stale.until, c.faultAt, c.unreadyAt+Tick+c.engine.Lag)
	return c.idle && current && len(c.operations()) == 0
}

// Settle waits until all clusters have settled, with a person who follows the advice in their status.
func (w *World) Settle() {
	for ticks := 1; w.failure == nil; ticks++ {
		writes := w.writes
		w.Wait(Tick)
		unsettled := slices.DeleteFunc(slices.Clone(w.clusters), (*Cluster).Settled)
		if w.writes == writes && len(unsettled) == 0 {
			break
		}
		for _, c := range unsettled {
			if time.Duration(ticks)*Tick%adviceInterval == 0 {
				c.followAdvice()
			}
			if time.Duration(ticks)*Tick > settleLimit {
				w.Failf("stuck: %s%s%s; in truth %s", c.label(), c.Summary(), c.unfinished(), c.whyUnready())
			}
		}
		if time.Duration(ticks)*Tick > settleLimit {
			w.Failf("restless: the operator goes on writing")
		}
	}
	if c := w.clusters[0]; c.settledRecord == "" && len(c.records) > 0 {
		c.settledRecord = c.records[len(c.records)-1]
	}
}

func (c *Cluster) unfinished() (text string) {
	for _, operation := range c.operations() {
		text += fmt.Sprintf("; Operation %s: %v", operation.Spec.Type, meta.FindStatusCondition(operation.Status.Conditions, v1.Ready))
	}
	return text
}

// ExpectSilence fails if the operator writes or sends anything in the next few passes.
func (w *World) ExpectSilence() {
	writes := w.writes
	if w.Wait(silenceSpan); w.writes != writes {
		w.Failf("restless: the operator wrote %d times after the cluster had settled", w.writes-writes)
	}
}
