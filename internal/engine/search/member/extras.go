package member

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/vfs"
)

// secureSettings lists the keys of the mounted Secrets.
func (m *Member) secureSettings() (names []string) {
	entries, _ := vfs.ReadDir(m.secretsDir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "..") { // The kubelet's own.
			names = append(names, entry.Name())
		}
	}
	return names
}

// secretsDigest changes when a Secret is edited. It never leaves the agent.
func (m *Member) secretsDigest() string {
	digest := sha256.New()
	for _, name := range m.secureSettings() {
		value, _ := vfs.ReadFile(filepath.Join(m.secretsDir, name))
		_, _ = fmt.Fprintf(digest, "%q=%q", name, value)
	}
	return string(digest.Sum(nil))
}

// fillKeystore passes files, so that no secret is in an argument.
func (m *Member) fillKeystore(ctx context.Context) error {
	var pairs []string
	for _, name := range m.secureSettings() {
		pairs = append(pairs, name, filepath.Join(m.secretsDir, name))
	}
	if len(pairs) == 0 {
		return nil
	}
	return m.runTool(ctx, m.configDir(), "keystore", slices.Concat([]string{"add-file", "--force", "--"}, pairs)...)
}
