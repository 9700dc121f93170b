package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// compile builds static programs.
func compile(root, version, system, arch string, names ...string) ([]file, error) {
	folder, err := os.MkdirTemp("", "drover-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)

	build := exec.Command("go", "build", "-buildvcs=false", "-o", folder,
		"-ldflags", "-s -w -X drover.dev/drover/internal/build.Version="+version)
	var programs []file
	for _, name := range names {
		build.Args, programs = append(build.Args, "./cmd/"+name), append(programs, file{name: name, mode: 0o755})
	}
	build.Dir, build.Stderr = root, os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}

	for i, program := range programs {
		if programs[i].content, err = os.ReadFile(filepath.Join(folder, program.name)); err != nil {
			return nil, err
		}
	}
	return programs, nil
}
