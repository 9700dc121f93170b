package member

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/vfs"
)

// installPlugins adds to the container's own file system, so a new pod starts without those that were removed.
// Their config goes to the image's folder, since the copy of that is made anew at each start.
func (m *Member) installPlugins(ctx context.Context, plugins []string) error {
	for _, plugin := range plugins {
		// The folder of a plugin that comes from a URL has a name that only the archive knows.
		digest := sha256.Sum256([]byte(plugin))
		marker := filepath.Join(m.imageConfigDir(), ".drover-plugin-"+hex.EncodeToString(digest[:8]))
		if vfs.Exists(marker) || !strings.ContainsAny(plugin, "/:") && vfs.Exists(filepath.Join(m.home, "plugins", plugin)) {
			continue
		}
		if err := m.runTool(ctx, m.imageConfigDir(), "plugin", "install", "--batch", plugin); err != nil {
			return err
		}
		if err := vfs.ReplaceFile(marker, nil, false); err != nil {
			return err
		}
	}
	return nil
}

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
