// Command dist builds Drover's image and kubectl plugin, and packages its charts, with no tool but Go. Only a release takes Helm.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

type options struct {
	tag, version, arch, output, charts, helm, url string
}

func main() {
	var opts options
	flag.StringVar(&opts.tag, "tag", "localhost/drover:dev", "the image's name and tag")
	flag.StringVar(&opts.version, "version", "dev", "the version that the programs report")
	flag.StringVar(&opts.arch, "arch", runtime.GOARCH, "the image's architecture")
	flag.StringVar(&opts.output, "output", "dist/drover-image.tar", "the image archive to write; the plugin goes beside it")
	flag.StringVar(&opts.charts, "charts", "", "a folder for the packaged charts; none are packaged when empty")
	flag.StringVar(&opts.helm, "release-with", "", "Helm's program; with it, all files of a release are written")
	flag.StringVar(&opts.url, "url", "https://example.com/drover", "where a release's files will be, for the krew manifest")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("dist: unexpected argument %q", flag.Arg(0))
	}
	if err := run(opts); err != nil {
		log.Fatalf("dist: %v", err)
	}
}

func run(opts options) error {
	tag, err := name.NewTag(opts.tag)
	if err != nil {
		return fmt.Errorf("-tag: %w", err)
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	if err := publishImage(root, tag, opts.version, opts.arch, opts.output); err != nil {
		return err
	}
	if opts.helm != "" {
		if err := release(root, tag, opts); err != nil {
			return err
		}
	}
	plugin, err := compile(root, opts.version, runtime.GOOS, runtime.GOARCH, pluginName)
	if err != nil {
		return err
	}
	if err := publish(filepath.Join(filepath.Dir(opts.output), plugin[0].name), plugin[0].content, 0o755); err != nil {
		return err
	}
	if opts.charts == "" {
		return nil
	}
	for _, chart := range []string{"drover", "drover-cluster"} {
		packaged, err := packageChart(os.DirFS(filepath.Join(root, "charts", chart)), tag, opts.version)
		if err != nil {
			return fmt.Errorf("package chart %s: %w", chart, err)
		}
		if err := publish(filepath.Join(opts.charts, packaged.name), packaged.content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func publishImage(root string, tag name.Tag, version, arch, path string) error {
	programs, err := compile(root, version, "linux", arch, "drover", "drover-agent", "drover-csi")
	if err != nil {
		return err
	}
	image, err := imageArchive(programs, tag, version, arch)
	if err != nil {
		return fmt.Errorf("pack image: %w", err)
	}
	return publish(path, image, 0o644)
}

func moduleRoot() (string, error) {
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "drover.dev/drover").Output()
	if err != nil {
		return "", fmt.Errorf("find the module; run this inside the repository: %w", err)
	}
	return strings.TrimSpace(string(output)), nil
}

// publish replaces a file in one step, so that a lab loading it never reads half an archive.
func publish(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d.part", path, os.Getpid())
	if err := os.WriteFile(partial, content, mode); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}
