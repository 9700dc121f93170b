package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// onCluster makes a command that takes one cluster.
func (p *plugin) onCluster(verb, short string, run func(*cobra.Command, target) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " KIND/NAME", Short: short, ValidArgsFunction: p.completeCluster,
		RunE: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			if len(args) == 0 || len(args) > 2 {
				return fmt.Errorf("name one cluster, as in: kubectl drover %s rediscluster/cache", verb)
			}
			found, err := p.find(command.Context(), args)
			if err != nil {
				return err
			}
			return run(command, found)
		},
	}
}

func (p *plugin) completeCluster(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 && p.connect() == nil {
		all, _ := p.list(command.Context(), p.namespace)
		for _, found := range all {
			names = append(names, found.String())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// withMember adds --member.
func (p *plugin) withMember(command *cobra.Command, member *string, usage string) *cobra.Command {
	command.Flags().StringVarP(member, "member", "m", "", usage)
	_ = command.RegisterFlagCompletionFunc("member", func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if found, err := p.find(command.Context(), args); err == nil {
			names = found.memberNames()
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
	return command
}
