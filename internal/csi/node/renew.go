//go:build linux

package node

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/engine/gluster/share"
)

const renewEvery = 2 * time.Second

func (s *service) keepRenewing(ctx context.Context) {
	for {
		s.renew(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
		}
	}
}

// renew binds again each target whose FUSE connection is no longer its pool's, because the mounter restarted.
func (s *service) renew(ctx context.Context) {
	mounts, err := readMounts()
	if err != nil {
		slog.Error("cannot read the mount table", "error", err)
		return
	}
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for _, b := range s.outdated(mounts) {
		renewals.Go(func() {
			if err := s.publish(ctx, b); err != nil {
				slog.Warn("cannot renew a mount", "target", b.target, "error", err)
				return
			}
			slog.Info("renewed a mount", "target", b.target, "volume", b.handle.String())
		})
	}
}

func (s *service) outdated(mounts mountTable) (bindings []binding) {
	for target, mount := range mounts {
		if mount.FSType != s.poolType || !strings.HasPrefix(target, path.Join(s.kubeletDir, "pods")+"/") {
			continue
		}
		handle, ours := handleBeside(target)
		if !ours || !shows(mount, handle) {
			continue
		}
		if pool := mounts[s.poolMountPoint(handle.Pool)]; pool != nil && connection(pool) != connection(mount) {
			set := attributes(strings.Split(mount.Options, ","))
			bindings = append(bindings, binding{handle: handle, target: target, attributes: set, onlyRenew: true})
		}
	}
	return bindings
}

// handleBeside reads the kubelet's note on a target. The mount itself looks the same for every pool.
func handleBeside(target string) (handle share.Handle, ours bool) {
	folder := path.Dir(target)
	if path.Base(path.Dir(folder)) != "kubernetes.io~csi" {
		return handle, false
	}
	var note struct {
		Driver string `json:"driverName"`
		Handle string `json:"volumeHandle"`
	}
	text, err := os.ReadFile(path.Join(folder, "vol_data.json"))
	if err != nil || json.Unmarshal(text, &note) != nil || note.Driver != share.Driver {
		return handle, false
	}
	handle, err = share.ParseHandle(note.Handle)
	return handle, err == nil
}
