package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/build"
)

type versions struct {
	Plugin string `json:"plugin"`
	// Operators holds the image of each pod.
	Operators map[string]string `json:"operators,omitempty"`
}

func (p *plugin) versionCommand() *cobra.Command {
	var alone bool
	command := &cobra.Command{
		Use: "version", Short: "Show the plugin's version, and the operator's image", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			found := versions{build.Version, map[string]string{}}
			var pods []corev1.Pod
			if !alone {
				if err = p.connect(); err == nil {
					pods, err = p.operatorPods(command.Context())
				}
			}
			rows := [][]string{{"plugin", found.Plugin}}
			for _, pod := range pods {
				found.Operators[pod.Name], rows = pod.Spec.Containers[0].Image, append(rows, []string{pod.Name, pod.Spec.Containers[0].Image})
			}
			if p.format != "" {
				return cmp.Or(emit(p, found), err)
			}
			p.out.table(rows)
			return err
		},
	}
	command.Flags().BoolVar(&alone, "client", false, "Do not ask Kubernetes")
	return p.withOutput(command)
}
