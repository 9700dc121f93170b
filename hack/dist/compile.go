package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// compile builds the image's static programs.
func compile(root, version, arch string) ([]file, error) {
	folder, err := os.MkdirTemp("", "drover-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)

	build := exec.Command("go", "build", "-buildvcs=false", "-o", folder,
		"-ldflags", "-s -w -X drover.dev/drover/internal/build.Version="+version,
		"./cmd/drover", "./cmd/drover-agent", "./cmd/drover-csi")
	build.Dir, build.Stderr = root, os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}

	programs := []file{{name: "drover", mode: 0o755}, {name: "drover-agent", mode: 0o755}, {name: "drover-csi", mode: 0o755}}
	for i, program := range programs {
		if programs[i].content, err = os.ReadFile(filepath.Join(folder, program.name)); err != nil {
			return nil, err
		}
	}
	return programs, nil
}
