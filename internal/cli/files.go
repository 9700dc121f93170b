package cli

import (
	"os"

	"github.com/spf13/cobra"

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
