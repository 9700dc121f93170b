package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"drover.dev/drover/internal/convert"
)

func (p *plugin) convertCommand() *cobra.Command {
	var files []string
	var options convert.Options
	var follows bool
	command := &cobra.Command{
		Use: "convert -f FILE", Short: "Turn another operator's resources or values into manifests, offline", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			inputs, closeAll, err := p.open(files)
			defer closeAll()
			if err != nil {
				return err
			}
			options.Namespace = p.overrides.Context.Namespace
			result, err := convert.Convert(inputs, options)
			if err == nil && follows {
				err = result.Follow()
			}
			if err != nil {
				return err
			}
			write := result.YAML
			if p.format == "json" {
				write = result.JSON
			}
			text, err := write()
			if err == nil {
				_, err = p.out.Write(text)
			}
			p.printNotes(result.Notes)
			return err
		},
	}
	command.Flags().StringVar(&options.From, "from", "", "The chart whose values the files hold: "+strings.Join(convert.Charts(), ", "))
	command.Flags().StringVar(&options.Name, "name", "", "The name of the Helm release, after which the old cluster's Services and the new cluster are named")
	command.Flags().BoolVar(&follows, "follow", false, "Have the new cluster copy the old one, and follow it until a cut-over")
	_ = command.RegisterFlagCompletionFunc("from", cobra.FixedCompletions(convert.Charts(), cobra.ShellCompDirectiveNoFileComp))
	return p.withOutput(withFiles(command, &files))
}

func (p *plugin) printNotes(notes []convert.Note) {
	for i, note := range notes {
		if i == 0 || note.Origin != notes[i-1].Origin {
			p.log.wrap("", note.Origin+":")
		}
		p.log.wrap("  "+p.log.paint(yellow, string(note.Verdict))+" ", note.Text())
	}
}
