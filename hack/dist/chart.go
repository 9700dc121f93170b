package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/yaml"
)

// defaultImage is how the operator's values name its image.
const defaultImage = "  repository: localhost/drover\n  tag: dev\n"

var (
	releaseVersion = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(?:-[-.0-9A-Za-z]+)?)$`)
	versionLine    = regexp.MustCompile(`(?m)^version: .*$`)
	appVersionLine = regexp.MustCompile(`(?m)^appVersion: .*$`)
)

func repositoryOf(tag name.Tag) string { return strings.TrimSuffix(tag.String(), ":"+tag.TagStr()) }

// packageChart does what `helm package` does for a chart without dependencies. Its values name the image that was built with it.
// A release's version becomes the chart's.
func packageChart(chart fs.FS, tag name.Tag, version string) (file, error) {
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

	if release := releaseVersion.FindStringSubmatch(version); release != nil {
		metadata.Version = release[1]
	}
	var files []file
	err = fs.WalkDir(chart, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(chart, name)
		if name == "Chart.yaml" {
			content = appVersionLine.ReplaceAllLiteral(versionLine.ReplaceAllLiteral(content, []byte("version: "+metadata.Version)), fmt.Appendf(nil, "appVersion: %q", version))
		}
		if name == "values.yaml" {
			content = bytes.Replace(content, []byte(defaultImage), fmt.Appendf(nil, "  repository: %q\n  tag: %q\n", repositoryOf(tag), tag.TagStr()), 1)
		}
		files = append(files, file{name: path.Join(metadata.Name, name), mode: 0o644, content: content})
		return err
	})
	if err != nil {
		return file{}, err
	}
	packed, err := tarGzip(files)
	return file{name: metadata.Name + "-" + metadata.Version + ".tgz", content: packed}, err
}
