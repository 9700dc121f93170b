package sim

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	v1 "drover.dev/drover/api/v1"
)

const (
	maxEvents = 8
	// settleLimit exceeds the longest wait that is meant to end by itself, a Switchover's deadline.
	settleLimit = 6 * time.Minute
	// adviceInterval is how often a person looks at the status.
	adviceInterval = 3 * time.Second
	silenceSpan    = 3 * idlePace
)

// Script is all that decides one run.
type Script struct {
	Options
	// Early lets the events begin while the cluster forms.
	Early  bool
	Events []Event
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

// Scripts generates the scripts for an engine. They shrink towards few events, small clusters and no noise.
func Scripts(engine *Engine) *rapid.Generator[Script] {
	var kinds []string
	for _, kind := range engine.eventKinds() {
		kinds = append(kinds, slices.Repeat([]string{kind.name}, kind.weight)...)
	}
	events := rapid.Custom(func(t *rapid.T) Event {
		return Event{
			Kind: choose(kinds, evenly(t, 9)), Pick: evenly(t, 6),
			Within: max(evenly(t, 4)-7, 0), Then: choose(append([]time.Duration{0}, spans...), evenly(t, 3)),
		}
	})
	return rapid.Custom(func(t *rapid.T) Script {
		spec := Spec{
			Groups: choose(engine.Groups, evenly(t, 5)), Members: choose(engine.Members, evenly(t, 5)),
			Version: choose(engine.Versions, evenly(t, 5)), VolumeSize: 1 << 30,
		}
		return Script{
			Options: Options{Spec: spec, Noise: uint64(evenly(t, 16)), LocalVolumes: evenly(t, 1) == 1, Jinxed: evenly(t, 3) == 7},
			Early:   evenly(t, 3) == 7, Events: rapid.SliceOfN(events, 1, maxEvents).Draw(t, "events"),
		}
	})
}

var coin = rapid.Bool()

// evenly draws a number bit by bit, since rapid's own integers favour small values.
func evenly(t *rapid.T, bits int) (number int) {
	for range bits {
		if number *= 2; coin.Draw(t, "bit") {
			number++
		}
	}
	return number
}

// Run plays the script, and returns the first invariant that broke.
func (s Script) Run(engine *Engine, tally Tally, trace func(Line)) error {
	w := NewWorld(engine, s.Options)
	defer w.Close()
	w.Tally, w.Trace = tally, trace
	if !s.Early {
		w.Settle()
	}
	for _, event := range s.Events {
		w.play(event)
	}
	w.spring()
	w.Notef("event", "faults stop")
	w.Heal()
	w.Settle()
	w.ExpectSilence()
	return w.failure
}

func (w *World) play(event Event) {
	if w.failure != nil {
		return
	}
	kinds := w.engine.eventKinds()
	kind := kinds[slices.IndexFunc(kinds, func(kind eventKind) bool { return kind.name == event.Kind })]
	strike := func() {
		clear(w.jinxes)
		w.Tally["event "+kind.name]++
		w.Notef("event", "%s", kind.name)
		kind.happen(w, event.Pick)
	}
	if event.Within == 0 {
		strike()
	} else {
		w.spring()
		w.ambush = ambush{event.Within, strike}
	}
	w.Wait(event.Then)
}

// Settled reports whether status rightly says Ready, with no Operation or job left.
func (w *World) Settled() bool {
	o := w.operator
	return w.shows(v1.Ready) && w.status.ObservedGeneration == w.generation && len(w.operations)+len(o.jobs) == 0 &&
		o.passAt > w.now+idlePace-Tick && o.downFor == 0 && w.now >= o.stale.until && w.whyUnready() == ""
}

// Settle waits until the cluster has settled, with a person who follows the advice in its status.
func (w *World) Settle() {
	for began := w.now; w.failure == nil; {
		writes := w.writes
		if w.Wait(Tick); w.writes == writes && w.Settled() {
			return
		}
		if (w.now-began)%adviceInterval == 0 {
			w.followAdvice()
		}
		if w.now-began > settleLimit {
			w.Failf("stuck: %s%s", w.Summary(), w.unfinished())
		}
	}
}

func (w *World) unfinished() (text string) {
	for _, operation := range w.operations {
		text += fmt.Sprintf("; Operation %s: %s", operation.Type, operation.message)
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
