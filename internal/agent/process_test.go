package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// scripted is a Program that runs each shell script that the test sends it, in dir.
type scripted struct {
	dir     string
	scripts chan string
	// asks receives when the Process wants a start, which is after it has dealt with the last exit.
	asks  chan struct{}
	exits chan bool
}

func (s *scripted) Command(ctx context.Context) (Command, error) {
	s.asks <- struct{}{}
	select {
	case script := <-s.scripts:
		return Command{Path: "sh", Args: []string{"-c", "cd " + s.dir + "; " + script}}, nil
	case <-ctx.Done():
		return Command{}, ctx.Err()
	}
}

func (s *scripted) Exited(exit Exit)             { s.exits <- exit.Clean }
func (*scripted) Complaint(output string) string { return strings.TrimSpace(output) }

// keep starts script under a Process. Calling stop ends Keep and waits for it.
func keep(t *testing.T, script string) (process *Process, program *scripted, stop func()) {
	t.Helper()
	process = NewProcess(Container{})
	program = &scripted{dir: t.TempDir(), scripts: make(chan string), asks: make(chan struct{}, 8), exits: make(chan bool, 8)}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		process.Keep(program)(ctx)
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	<-program.asks
	program.scripts <- script
	return process, program, stop
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func (s *scripted) wrote(name string) func() bool {
	return func() bool {
		_, err := os.Stat(filepath.Join(s.dir, name))
		return err == nil
	}
}

func TestProcessSaysWhyTheEngineEndedAndStartsItAgain(t *testing.T) {
	for _, c := range []struct {
		script, cause string
		clean         bool
	}{
		{"exit 0", "exit status 0", true},
		{"echo no such setting >&2; exit 3", "exit status 3: no such setting", false},
		{"echo unrelated; kill -KILL $$", "signal: killed", false},
	} {
		t.Run(c.script, func(t *testing.T) {
			process, program, _ := keep(t, c.script)
			if clean := <-program.exits; clean != c.clean {
				t.Errorf("clean is %t", clean)
			}
			<-program.asks
			if process.Running() || process.LastExit() != c.cause {
				t.Errorf("running is %t, after %q", process.Running(), process.LastExit())
			}

			program.scripts <- "exec sleep 600"
			eventually(t, "a second start", process.Running)
			if process.LastExit() != c.cause {
				t.Error("the cause is forgotten before the engine has served")
			}
			if process.Recovered(); process.LastExit() != "" {
				t.Error("the cause outlasts the recovery")
			}
		})
	}
}

func TestStopWaitsForTheEngineToSave(t *testing.T) {
	process, program, stop := keep(t, "trap 'sleep 0.2; touch saved; exit 0' TERM; touch started; sleep 600 & wait")
	eventually(t, "the start", program.wrote("started"))
	stop()
	if clean := <-program.exits; !clean || !program.wrote("saved")() || process.LastExit() != "" {
		t.Errorf("clean is %t, saved is %t, and the last exit %q", clean, program.wrote("saved")(), process.LastExit())
	}
}

func TestKillAlsoEndsTheEnginesChildren(t *testing.T) {
	process, program, _ := keep(t, "sleep 600 & echo $! >draft; mv draft child; wait")
	eventually(t, "the fork", program.wrote("child"))
	eventually(t, "the start", process.Running)
	text, readErr := os.ReadFile(filepath.Join(program.dir, "child"))
	child, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err = errors.Join(readErr, err); err != nil {
		t.Fatal(err)
	}
	process.Kill()
	if <-program.exits {
		t.Error("a kill counts as a clean end")
	}
	// The test is not PID 1, so the dead child may linger as a zombie.
	eventually(t, "the child's end", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(child) + "/stat")
		return syscall.Kill(child, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestTailKeepsOnlyTheEnd(t *testing.T) {
	var output tail
	noise := strings.Repeat("x", outputKept)
	for _, text := range []string{"first", noise, "last words"} {
		if count, err := output.Write([]byte(text)); err != nil || count != len(text) {
			t.Fatalf("wrote %d of %d bytes: %v", count, len(text), err)
		}
	}
	if got := string(output.text); got != noise[len("last words"):]+"last words" {
		t.Errorf("kept %q", got)
	}
}
