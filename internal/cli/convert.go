package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"drover.dev/drover/internal/convert"
	"drover.dev/drover/internal/manifest"
)

func withFiles(command *cobra.Command, files *[]string) *cobra.Command {
	command.Flags().StringArrayVarP(files, "filename", "f", nil, "A file, or - for standard input; may be repeated")
	_ = command.MarkFlagRequired("filename")
	return command
}

func (p *plugin) open(files []string) (inputs []manifest.Input, closeAll func(), err error) {
	var opened []*os.File
	closeAll = func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}
	for _, name := range files {
		if name == "-" {
			inputs = append(inputs, manifest.Input{Name: "standard input", Reader: p.in})
			continue
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, closeAll, err
		}
		opened, inputs = append(opened, file), append(inputs, manifest.Input{Name: name, Reader: file})
	}
	return inputs, closeAll, nil
}

func (p *plugin) convertCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use: "convert -f FILE", Short: "Turn another operator's resources or values into manifests, offline", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			inputs, closeAll, err := p.open(files)
			defer closeAll()
			if err != nil {
				return err
			}
			result, err := convert.Convert(inputs)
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
	return p.withOutput(withFiles(command, &files))
}

func (p *plugin) printNotes(notes []convert.Note) {
	for i, note := range notes {
		if i == 0 || note.Origin != notes[i-1].Origin {
			p.log.wrap("", note.Origin+":")
		}
		p.log.wrap("  "+p.log.paint(yellow, note.Verdict())+" ", fmt.Sprintf("%s: %s", note.Field, note.Message))
	}
}
