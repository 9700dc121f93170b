package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// PluginPath is where `make image` puts the kubectl plugin.
const PluginPath = "dist/kubectl-drover"

// Answer is what a run of the plugin gave.
type Answer struct {
	Out, Log string
	Code     int
}

// TryPlugin runs the plugin in the namespace, with that text as its standard input.
func (n *Namespace) TryPlugin(t *testing.T, input string, args ...string) Answer {
	t.Helper()
	var out, log bytes.Buffer
	command := exec.CommandContext(t.Context(), Path(PluginPath), append([]string{args[0], "--namespace", n.Name}, args[1:]...)...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &out, &log
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Answer{out.String(), log.String(), command.ProcessState.ExitCode()}
}

// Plugin is TryPlugin for a command that must succeed.
func (n *Namespace) Plugin(t *testing.T, input string, args ...string) Answer {
	t.Helper()
	answer := n.TryPlugin(t, input, args...)
	if answer.Code != 0 {
		t.Fatalf("kubectl drover %s ended with %d:\n%s%s", strings.Join(args, " "), answer.Code, answer.Out, answer.Log)
	}
	return answer
}

// Argument names the object as kubectl takes it.
func (o Object) Argument() string { return strings.ToLower(o.Kind.Name) + "/" + o.Name }

// Says returns nil when the text matches every pattern, wherever its lines are broken.
func Says(text string, patterns ...string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(strings.Join(strings.Fields(strings.ReplaceAll(text, "\\\n", "")), " ")) {
			return fmt.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
	return nil
}

// expectExplained requires that `explain` names the causes for as long as status does.
func (o Object) expectExplained(t *testing.T, causes []string) {
	t.Helper()
	Await(t, "explain to name the cause", func() error {
		_, why, _ := strings.Cut(o.Namespace.Plugin(t, "", "explain", o.Argument()).Out, "Why it is not Ready")
		if err := Says(why, causes...); err != nil && o.Expect(Ready, false, causes...) == nil {
			return err
		}
		return nil
	})
}
