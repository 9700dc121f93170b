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
	"github.com/moby/sys/mountinfo"
)

const (
	renewEvery = 2 * time.Second
	// recheckEvery catches a container that started with a dead mount just as the others were renewed.
	recheckEvery = 20 * time.Second
)

// keepRenewing gives pods a working mount again after their pool's mounter has restarted.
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

func (s *service) renew(ctx context.Context) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter(s.poolType))
	if err != nil {
		slog.Error("cannot read the mount table", "error", err)
		return
	}
	targets, next := s.outdated(mounts)
	s.renewTargets(ctx, targets)
	if len(targets) > 0 || len(next) > 0 && time.Since(s.containersCheckedAt) > recheckEvery {
		s.renewInContainers(ctx, next)
		s.containersCheckedAt = time.Now()
	}
}

func (s *service) renewTargets(ctx context.Context, targets []binding) {
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for _, b := range targets {
		renewals.Go(func() {
			if err := s.publish(ctx, b); err != nil {
				slog.Warn("cannot renew a mount", "target", b.target, "error", err)
				return
			}
			slog.Info("renewed a mount", "target", b.target, "volume", b.handle.String())
		})
	}
}

// outdated finds the targets whose FUSE connection is no longer their pool's, and all such connections, covered ones too.
func (s *service) outdated(mounts []*mountinfo.Info) (targets []binding, next successors) {
	visible, next := uppermost(mounts), successors{}
	for _, mount := range mounts {
		target := mount.Mountpoint
		if !strings.HasPrefix(target, path.Join(s.kubeletDir, "pods")+"/") {
			continue
		}
		handle, ours := handleBeside(target)
		if !ours || !shows(mount, handle) {
			continue
		}
		pool := visible[s.poolMountPoint(handle.Pool)]
		if pool == nil || connection(pool) == connection(mount) {
			continue
		}
		next[connection(mount)] = pool
		if visible[target] == mount {
			set := attributes(strings.Split(mount.Options, ","))
			targets = append(targets, binding{handle: handle, target: target, attributes: set, onlyRenew: true})
		}
	}
	return targets, next
}

func inTargetFolder(name string) bool {
	return path.Base(path.Dir(path.Dir(name))) == "kubernetes.io~csi"
}

// handleBeside reads the kubelet's note on a target. The mount itself looks the same for every pool.
func handleBeside(target string) (handle share.Handle, ours bool) {
	if !inTargetFolder(target) {
		return handle, false
	}
	var note struct {
		Driver string `json:"driverName"`
		Handle string `json:"volumeHandle"`
	}
	text, err := os.ReadFile(path.Join(path.Dir(target), "vol_data.json"))
	if err != nil || json.Unmarshal(text, &note) != nil || note.Driver != share.Driver {
		return handle, false
	}
	handle, err = share.ParseHandle(note.Handle)
	return handle, err == nil
}
