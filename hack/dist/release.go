package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const pluginName = "kubectl-drover"

var architectures = []string{"amd64", "arm64"}

var pluginPlatforms = [][2]string{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}}

// release writes what others install from: images for both architectures, the plugin's archives, their krew manifest, and install.yaml.
func release(root string, tag name.Tag, opts options) error {
	folder := filepath.Dir(opts.output)
	var archives []string
	for _, arch := range architectures {
		archive := filepath.Join(folder, "drover-image-"+arch+".tar")
		if err := publishImage(root, tag, opts.version, arch, archive); err != nil {
			return err
		}
		archives = append(archives, archive)
	}
	if err := publishIndex(filepath.Join(folder, "drover-image-oci"), tag.TagStr(), archives); err != nil {
		return err
	}
	krew, err := publishPlugins(root, folder, opts)
	if err == nil {
		err = publish(filepath.Join(folder, "krew", "drover.yaml"), []byte(krew), 0o644)
	}
	if err != nil {
		return err
	}
	install, err := renderInstall(root, opts.helm, tag)
	if err != nil {
		return err
	}
	return publish(filepath.Join(folder, "install.yaml"), install, 0o644)
}

func publishPlugins(root, folder string, opts options) (krew string, err error) {
	license, err := os.ReadFile(filepath.Join(root, "LICENSE"))
	if err != nil {
		return "", err
	}
	version := "v" + strings.TrimPrefix(opts.version, "v")
	if !strings.Contains(version, ".") { // Krew takes only semantic versions.
		version = "v0.0.0-" + opts.version
	}
	krew = fmt.Sprintf(`apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: drover
spec:
  version: %q
  shortDescription: Explain and operate the clusters that Drover runs
  platforms:
`, version)
	for _, platform := range pluginPlatforms {
		programs, err := compile(root, opts.version, platform[0], platform[1], pluginName)
		if err != nil {
			return "", err
		}
		archive, err := tarGzip(append(programs, file{name: "LICENSE", mode: 0o644, content: license}))
		name := fmt.Sprintf("%s-%s-%s.tar.gz", pluginName, platform[0], platform[1])
		if err == nil {
			err = publish(filepath.Join(folder, name), archive, 0o644)
		}
		if err != nil {
			return "", err
		}
		krew += fmt.Sprintf("    - selector: {matchLabels: {os: %s, arch: %s}}\n      uri: %q\n      sha256: \"%x\"\n      bin: %s\n",
			platform[0], platform[1], strings.TrimSuffix(opts.url, "/")+"/"+name, sha256.Sum256(archive), pluginName)
	}
	return krew, nil
}

func renderInstall(root, helm string, tag name.Tag) ([]byte, error) {
	const namespace = "drover-system"
	render := exec.Command(helm, "template", "drover", filepath.Join(root, "charts", "drover"), "--namespace", namespace, "--kube-version", "1.34.0",
		"--set-string", "image.repository="+repositoryOf(tag), "--set-string", "image.tag="+tag.TagStr())
	render.Stderr = os.Stderr
	objects, err := render.Output()
	if err != nil {
		return nil, fmt.Errorf("helm template: %w", err)
	}
	return append([]byte("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: "+namespace+"\n"), objects...), nil
}
