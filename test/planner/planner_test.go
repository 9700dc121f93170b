package planner

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover.dev/drover/test/sim"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// prompt begins a command. The lines up to the next command are its transcript, but for comments.
const prompt = "> "

func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			switch got := play(t, string(text)); {
			case *update:
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			case got != string(text):
				t.Errorf("%s differs; run with -update to see how. It now reads:\n%s", path, got)
			}
		})
	}
}

// play returns the scenario with the transcripts that its commands have now.
func play(t *testing.T, scenario string) string {
	var s stage
	first := slices.IndexFunc(slices.Collect(strings.Lines(scenario)), func(line string) bool { return strings.HasPrefix(line, prompt) })
	engine, spec, err := worldOf(strings.Fields(strings.Split(scenario, "\n")[first])[2:])
	if err != nil {
		t.Fatal(err)
	}
	sim.Run(t, engine, sim.Options{Spec: spec, LocalVolumes: true}, func(t *testing.T, c *sim.Cluster) {
		s.world = c
		s.follow(t, scenario)
	})
	return s.transcript.String()
}

func (s *stage) follow(t *testing.T, scenario string) {
	for line := range strings.Lines(scenario) {
		command, isCommand := strings.CutPrefix(line, prompt)
		if isCommand || line == "\n" || strings.HasPrefix(line, "#") {
			s.transcript.WriteString(line)
		}
		if !isCommand {
			continue
		}
		if err := s.run(strings.Fields(command)); err != nil {
			t.Fatalf("%s%v", s.transcript.String(), err)
		}
	}
}
