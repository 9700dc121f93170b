package main

import (
	"fmt"
	"io/fs"
	"path"

	"sigs.k8s.io/yaml"
)

// packageChart does what `helm package` does for a chart without dependencies.
func packageChart(chart fs.FS) (file, error) {
	text, err := fs.ReadFile(chart, "Chart.yaml")
	if err != nil {
		return file{}, err
	}
	var metadata struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
	if err := yaml.Unmarshal(text, &metadata); err != nil {
		return file{}, fmt.Errorf("read Chart.yaml: %w", err)
	}

	var files []file
	err = fs.WalkDir(chart, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(chart, name)
		files = append(files, file{name: path.Join(metadata.Name, name), mode: 0o644, content: content})
		return err
	})
	if err != nil {
		return file{}, err
	}
	packed, err := tarGzip(files)
	return file{name: metadata.Name + "-" + metadata.Version + ".tgz", content: packed}, err
}
