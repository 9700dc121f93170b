package member

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/vfs"
)

func (m *Member) keptPluginsDir() string { return filepath.Join(m.host.DataDir, "plugins") }

// keptPlugin names the archive by the server's version too, since a plugin fits one version.
func (m *Member) keptPlugin(plugin string) string {
	return filepath.Join(m.keptPluginsDir(), fmt.Sprintf("%.8x-%s.zip", sha256.Sum256([]byte(plugin)), m.imageVersion()))
}

// installPlugins adds to the container's own file system, so a new pod starts without those that were removed.
// Their config goes to the image's folder, since the copy of that is made anew at each start.
func (m *Member) installPlugins(ctx context.Context, plugins []string) error {
	unwanted := vfs.Glob(filepath.Join(m.keptPluginsDir(), "*"))
	for _, plugin := range plugins {
		// The folder of a plugin that comes from a URL has a name that only the archive knows.
		kept := m.keptPlugin(plugin)
		unwanted = slices.DeleteFunc(unwanted, func(path string) bool { return path == kept })
		marker := filepath.Join(m.imageConfigDir(), ".drover-plugin-"+filepath.Base(kept))
		if vfs.Exists(marker) || !strings.ContainsAny(plugin, "/:") && vfs.Exists(filepath.Join(m.home, "plugins", plugin)) {
			continue
		}
		if err := m.installPlugin(ctx, plugin, kept); err != nil {
			return err
		}
		if err := vfs.ReplaceFile(marker, nil, false); err != nil {
			return err
		}
	}
	for _, path := range unwanted {
		_ = vfs.RemoveAll(path) // It only takes room.
	}
	return nil
}

// installPlugin turns to the source only if the volume has no archive that installs.
func (m *Member) installPlugin(ctx context.Context, plugin, kept string) error {
	install := func(from string) error {
		return m.runTool(ctx, m.imageConfigDir(), "plugin", "install", "--batch", from)
	}
	if vfs.Exists(kept) && install("file://"+kept) == nil {
		return nil
	}
	installed := filepath.Join(m.home, "plugins", "*")
	before := vfs.Glob(installed)
	if err := install(plugin); err != nil {
		return err
	}
	for _, folder := range vfs.Glob(installed) {
		if slices.Contains(before, folder) {
			continue
		}
		if err := m.archivePlugin(filepath.Base(folder), kept); err != nil {
			slog.Warn("cannot keep a plugin on the volume", "plugin", plugin, "error", err)
		}
	}
	return nil
}

// archivePlugin puts back together what the installer has taken apart.
func (m *Member) archivePlugin(name, path string) error {
	parts := map[string]string{"": filepath.Join(m.home, "plugins", name), "config": filepath.Join(m.imageConfigDir(), name), "bin": filepath.Join(m.home, "bin", name)}
	err := vfs.MkdirAll(filepath.Dir(path), 0o750)
	if err == nil {
		err = vfs.Fill(path+".part", func(file vfs.File) (err error) {
			archive := zip.NewWriter(file)
			for prefix, folder := range parts {
				if vfs.IsDir(folder) {
					err = errors.Join(err, addFolder(archive, prefix, os.DirFS(folder)))
				}
			}
			return errors.Join(err, archive.Close())
		})
	}
	if err != nil {
		return errors.Join(err, vfs.RemoveAll(path+".part"))
	}
	return vfs.Rename(path+".part", path)
}

func addFolder(archive *zip.Writer, prefix string, folder fs.FS) error {
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		from, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		to, err := archive.Create(filepath.Join(prefix, name))
		if err == nil {
			_, err = io.Copy(to, from)
		}
		return err
	})
}
