package cli

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/workload"
)

func (p *plugin) connectCommand() *cobra.Command {
	var name string
	command := p.onCluster("connect", "Run the engine's own client in a member, logged in", func(command *cobra.Command, t target) error {
		m, err := t.member(name)
		if name == "" {
			m, err = bestMember(t)
		}
		var pod corev1.Pod
		if err == nil {
			err = p.kube.Get(command.Context(), client.ObjectKey{Namespace: t.GetNamespace(), Name: m.Name}, &pod)
		}
		if err != nil {
			return err
		}
		// The container runs: drover-agent run ENGINE.
		agent := pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == workload.EngineContainer })].Command
		args := append(p.kubectlFlags(), "exec", "--stdin", pod.Name, "--container", workload.EngineContainer)
		if in, isFile := p.in.(*os.File); isFile && term.IsTerminal(int(in.Fd())) && p.out.terminal {
			args = append(args, "--tty")
		}
		args = append(args, "--", agent[0], "connect", agent[2])
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args = append(args, command.Flags().Args()[dash:]...)
		}
		kubectl := exec.CommandContext(command.Context(), "kubectl", args...)
		kubectl.Stdin, kubectl.Stdout, kubectl.Stderr = p.in, p.out.Writer, p.log.Writer
		return kubectl.Run()
	})
	command.Use += " [-- ARGUMENT...]"
	return p.withMember(command, &name, "The pod to connect to; by default one that leads")
}

func bestMember(t target) (v1.MemberStatus, error) {
	members := t.CommonStatus().Members
	for _, fits := range []func(v1.MemberStatus) bool{
		func(m v1.MemberStatus) bool {
			return m.Ready && slices.Contains([]string{"primary", "leader", "master"}, m.Role)
		},
		func(m v1.MemberStatus) bool { return m.Ready && m.Role != "sentinel" },
		func(m v1.MemberStatus) bool { return m.Node != "" },
	} {
		if at := slices.IndexFunc(members, fits); at >= 0 {
			return members[at], nil
		}
	}
	return v1.MemberStatus{}, fmt.Errorf("no pod of %s runs; kubectl drover explain says why", t)
}
