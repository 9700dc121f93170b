// Package cli is the kubectl plugin.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// plugin is one run of the program.
type plugin struct {
	in       io.Reader
	out, log *screen
	// format is that of -o.
	format string
	connection
}

// errReported ends the program with a failure that has been printed already.
var errReported = errors.New("reported")

// Run runs the command that args name, and returns the exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	p := &plugin{in: in, out: newScreen(out), log: newScreen(errOut)}
	root := p.root()
	// kubectl completes a plugin's arguments by running a program of this name.
	if args[0] = filepath.Base(args[0]); strings.HasPrefix(args[0], "kubectl_complete-") {
		args = append([]string{args[0], cobra.ShellCompRequestCmd}, args[1:]...)
	}
	root.SetArgs(args[1:])
	root.SetOut(out)
	root.SetErr(errOut)
	err := root.ExecuteContext(ctx)
	if exit, isExit := errors.AsType[*exec.ExitError](err); isExit {
		return exit.ExitCode()
	}
	if err != nil && !errors.Is(err, errReported) {
		p.log.wrap(p.log.paint(red, "error: "), err.Error())
	}
	if err != nil {
		return 1
	}
	return 0
}

func (p *plugin) root() *cobra.Command {
	root := &cobra.Command{
		Use: "kubectl-drover", Short: "Look at, explain and operate the clusters that Drover runs",
		Annotations:  map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl drover"},
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if p.format != "" && p.format != "json" && p.format != "yaml" {
				return fmt.Errorf("--output must be json or yaml, not %q", p.format)
			}
			return nil
		},
	}
	p.rules, p.flags = clientcmd.NewDefaultClientConfigLoadingRules(), root.PersistentFlags()
	p.flags.StringVar(&p.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	clientcmd.BindOverrideFlags(&p.overrides, p.flags, clientcmd.RecommendedConfigOverrideFlags(""))
	root.AddCommand(
		p.statusCommand(), p.explainCommand(), p.planCommand(), p.connectCommand(),
		p.restartCommand(), p.switchoverCommand(), p.replaceCommand(), p.acceptLossCommand(), p.pauseCommand(true), p.pauseCommand(false),
		p.backupCommand(), p.restoreCommand(), p.cloneCommand(), p.uploadCommand(), p.reportCommand(), p.convertCommand(), p.importCommand(), p.cutOverCommand(), p.versionCommand(),
	)
	return root
}
