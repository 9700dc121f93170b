package sim

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	defaultSeeds = 2000
	// shortShare divides the seeds for make quick. Too few are left to demand that every event happens.
	shortShare = 10
	// failuresShown ends a run that fails widely.
	failuresShown = 10
)

type failedSeed struct {
	seed int
	err  error
}

// Explore runs the seeds from 1 to DROVER_SIM_SEEDS on all cores. If DROVER_SIM_REPLAY is set, it replays that seed instead.
func Explore(t *testing.T, engine *Engine) {
	if seed := numberFrom(t, "DROVER_SIM_REPLAY", 0); seed > 0 {
		replay(t, engine, seed)
		return
	}
	// Runs make much garbage and keep none.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	seeds, began := numberFrom(t, "DROVER_SIM_SEEDS", cmp.Or(engine.Seeds, defaultSeeds)), time.Now()
	short := os.Getenv("DROVER_SIM_SHORT") != ""
	if short {
		seeds /= shortShare
	}
	tally, failures := runSeeds(engine, seeds)
	for _, failure := range failures {
		t.Errorf("seed %d: %v", failure.seed, failure.err)
	}
	if len(failures) > 0 {
		t.Fatalf("to shrink and trace the first, set DROVER_SIM_REPLAY=%d", failures[0].seed)
	}
	fmt.Printf("%s%d seeds passed in %s on %d cores\n", tally, seeds, time.Since(began).Round(time.Millisecond), runtime.GOMAXPROCS(0))
	if missing := tally.missing(engine); len(missing) > 0 && !short {
		t.Errorf("these never happened, so the run says nothing about them: %q", missing)
	}
}

func runSeeds(engine *Engine, seeds int) (total Tally, failures []failedSeed) {
	var (
		workers      sync.WaitGroup
		mu           sync.Mutex
		last, failed atomic.Int64
	)
	total = Tally{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			scripts, tally := Scripts(engine), Tally{}
			var own []failedSeed
			for failed.Load() < failuresShown {
				seed := int(last.Add(1))
				if seed > seeds {
					break
				}
				if err := runGuarded(engine, scripts.Example(spread(seed)), tally, nil); err != nil {
					own = append(own, failedSeed{seed, err})
					failed.Add(1)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			failures = append(failures, own...)
			for name, count := range tally {
				total[name] += count
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failures, func(a, b failedSeed) int { return cmp.Compare(a.seed, b.seed) })
	return total, failures
}

// spread keeps apart the seeds that rapid derives from each.
func spread(seed int) int { return seed << 10 }

// runGuarded makes a panic in the planner a failure with a seed, like any other.
func runGuarded(engine *Engine, script Script, tally Tally, trace func(Line)) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err = fmt.Errorf("panic: %v", cause); trace != nil {
				trace(Line{Source: "panic", Text: string(debug.Stack())})
			}
		}
	}()
	return script.Run(engine, tally, trace)
}

// replay has rapid shrink the seed's script if it fails, and prints the trace of the script that it ends with.
func replay(t *testing.T, engine *Engine, seed int) {
	err := errors.Join(flag.Set("rapid.seed", strconv.Itoa(spread(seed))), flag.Set("rapid.checks", "1"), flag.Set("rapid.nofailfile", "true"))
	if err != nil {
		t.Fatal(err)
	}
	var last Script
	defer func() {
		err := runGuarded(engine, last, Tally{}, func(line Line) { fmt.Printf("%7.1f %-9s %s\n", line.At.Seconds(), line.Source, line.Text) })
		fmt.Printf("script: %+v\nresult: %v\n", last, err)
	}()
	scripts := Scripts(engine)
	rapid.Check(t, func(t *rapid.T) {
		last = scripts.Draw(t, "script")
		if err := runGuarded(engine, last, Tally{}, nil); err != nil {
			t.Fatal(err)
		}
	})
}

func numberFrom(t *testing.T, variable string, fallback int) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return number
}
