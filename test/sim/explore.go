package sim

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	// shortShare divides the seeds for make quick.
	shortShare = 5
	// longRun is enough seeds to demand that every kind of event, step and remedy occurs.
	longRun = 3000
	// failuresShown ends a run that fails widely.
	failuresShown = 20
)

// Explore runs DROVER_SIM_SEEDS seeds, from DROVER_SIM_FIRST on. If DROVER_SIM_REPLAY is set, it traces that seed instead.
func Explore(t *testing.T, engine *Engine) {
	// Runs make much garbage and keep none.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	if seed := numberFrom(t, "DROVER_SIM_REPLAY", 0); seed > 0 {
		replay(t, engine, ScriptOf(engine, seed))
		return
	}
	first, seeds, began := numberFrom(t, "DROVER_SIM_FIRST", 1), numberFrom(t, "DROVER_SIM_SEEDS", engine.Seeds), time.Now()
	if os.Getenv("DROVER_SIM_SHORT") != "" {
		seeds /= shortShare
	}
	tally, tolerated := Tally{}, failuresShown
	sought := regexp.MustCompile(cmp.Or(os.Getenv("DROVER_SIM_SEEK"), "^$"))
	chosen := make([]int, seeds)
	for i := range chosen {
		chosen[i] = first + i
	}
	for i := 0; first < DayTwo && i < seeds/dayTwoShare; i++ {
		chosen = append(chosen, DayTwo+first-1+i)
	}
	for _, seed := range append(chosen, engine.RareSeeds...) {
		if tolerated == 0 {
			break
		}
		if err := ScriptOf(engine, seed).Run(t, engine, tally, nil); err != nil {
			t.Errorf("seed %d: %v", seed, err)
			if tolerated--; sought.MatchString(err.Error()) {
				break
			}
		}
	}
	if t.Failed() {
		t.Fatal("to trace one, set DROVER_SIM_REPLAY to its seed")
	}
	fmt.Printf("%s%d seeds passed in %s\n", tally, seeds, time.Since(began).Round(time.Millisecond))
	if missing := tally.missing(engine); len(missing) > 0 && seeds >= longRun {
		t.Errorf("these never happened, so the run says nothing about them: %q", missing)
	}
}

// replay prints a script's trace. With DROVER_SIM_SHRINK, it first leaves out each event without which the same invariant breaks.
func replay(t *testing.T, engine *Engine, script Script) {
	broken := func(s Script) string {
		invariant, _, _ := strings.Cut(fmt.Sprint(s.Run(t, engine, Tally{}, nil)), ":")
		return invariant
	}
	if os.Getenv("DROVER_SIM_SHRINK") != "" {
		invariant := broken(script)
		for i := range slices.Backward(script.Events) {
			shorter := script
			if shorter.Events = slices.Delete(slices.Clone(script.Events), i, i+1); broken(shorter) == invariant {
				script = shorter
			}
		}
	}
	err := script.Run(t, engine, Tally{}, func(line Line) { fmt.Printf("%8.3f %-9s %s\n", line.At.Seconds(), line.Source, line.Text) })
	if fmt.Printf("script: %+v\n", script); err != nil {
		t.Fatal(err)
	}
}

func numberFrom(t *testing.T, variable string, fallback int) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return number
}
