package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// withOutput adds -o.
func (p *plugin) withOutput(command *cobra.Command) *cobra.Command {
	command.Flags().StringVarP(&p.format, "output", "o", "", "Print json or yaml")
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// emit prints a value in the format of -o.
func emit[Value any](p *plugin, value Value) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if text = append(text, '\n'); err == nil && p.format == "yaml" {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = p.out.Write(text)
	}
	return err
}

func (p *plugin) warn(text string) {
	if text != "" {
		p.log.wrap(p.log.paint(yellow, "warning: "), text)
	}
}

// progressScreen leaves standard output to -o.
func (p *plugin) progressScreen() *screen {
	if p.format != "" {
		return p.log
	}
	return p.out
}
