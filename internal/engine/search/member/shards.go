package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

const (
	// corruptMark is a file in a copy's index. Any that is named so makes the cluster pass over the copy, and recover it from another.
	corruptMark = "corrupted_drover"
	// scrubRate, in bytes a second, leaves most of a disk to the server.
	scrubRate     = 32 << 20
	scrubInterval = time.Minute
	// rescrubInterval is how long a file counts as checked.
	rescrubInterval = 7 * 24 * time.Hour
	retryInterval   = 10 * time.Second
)

// copyOf returns the folder of this node's copy of a shard, or nothing.
func (m *Member) copyOf(uuids map[string]string, shard node.Shard) string {
	if folder := filepath.Join(m.nodeDir(), "indices", uuids[shard.Index], strconv.Itoa(shard.Number)); uuids[shard.Index] != "" && vfs.IsDir(folder) {
		return folder
	}
	return ""
}

func (a *api) indexUUIDs(ctx context.Context) (map[string]string, error) {
	state, err := get[struct {
		Metadata struct {
			Indices map[string]struct {
				Settings struct{ Index struct{ UUID string } }
			}
		}
	}](ctx, a, a.stateURL("metadata", "metadata.indices.*.settings.index.uuid"))
	uuids := map[string]string{}
	for name, index := range state.Metadata.Indices {
		uuids[name] = index.Settings.Index.UUID
	}
	return uuids, err
}

// condemn has the cluster give up this node's copy of a shard, whose files are first kept.
func (m *Member) condemn(ctx context.Context, failed node.FailedCopy) error {
	return onServer(m, func(server *api, ctx context.Context, shard node.Shard) error {
		uuids, err := server.indexUUIDs(ctx)
		folder := m.copyOf(uuids, shard)
		if err != nil || folder == "" {
			return err
		}
		return m.markCorrupt(folder, fmt.Sprintf("its copy of %s does not start: %s", shard, failed.Why))
	})(ctx, failed.Shard)
}

func (m *Member) markCorrupt(folder, why string) error {
	mark := filepath.Join(folder, "index", corruptMark)
	if vfs.Exists(mark) {
		return nil
	}
	if err := m.host.KeepAside(why, folder); err != nil {
		return err
	}
	return vfs.EnsureFile(mark, []byte(why))
}

// rescue comes before shards are given up, which erases the copies that are not chosen.
// It fails until the files are kept, and the server's own tool has had its turn at a corrupt copy.
func (m *Member) rescue(ctx context.Context, lost []node.LostShard) error {
	run := m.currentRun()
	if run == nil {
		return channel.NotDone("%w", agent.ErrNotRunning)
	}
	uuids, err := run.api.indexUUIDs(ctx)
	if err != nil {
		return err
	}
	m.rescuing.Lock()
	defer m.rescuing.Unlock()
	for _, shard := range lost {
		folder := m.copyOf(uuids, shard.Shard)
		if folder == "" || m.rescued[shard.Lasting()] {
			continue
		}
		if err := m.host.KeepAside(shard.String()+" was given up", folder); err != nil {
			return err
		}
		m.rescued[shard.Lasting()] = true
		if marks := vfs.Glob(filepath.Join(folder, "index", "corrupted_*")); len(marks) > 0 {
			m.salvageable = append(m.salvageable, folder)
		}
	}
	if len(m.salvageable) == 0 {
		return nil
	}
	m.host.Process.Restart()
	return channel.NotDone("%s restarts to salvage its copy", m.host.Name)
}

// salvage cuts what is corrupt out of the copies that rescue has found. It needs the server stopped.
func (m *Member) salvage(ctx context.Context) {
	m.rescuing.Lock()
	folders := m.salvageable
	m.salvageable = nil
	m.rescuing.Unlock()
	for _, folder := range folders {
		err := m.runTool(ctx, m.configDir(), "shard", "remove-corrupted-data", "--dir", filepath.Join(folder, "index"))
		slog.Warn("salvaging a copy of a shard", "folder", folder, "error", err)
	}
}

// keepShards finds what the server notices only when it merges or copies a file, and until then serves as if it were data.
func (m *Member) keepShards(ctx context.Context) {
	var checked map[string]time.Time
	for scrubbed := (*run)(nil); ctx.Err() == nil; agent.Pause(ctx, time.Second) {
		run := m.currentRun()
		if m.Ready() != nil || run == nil || run == scrubbed && time.Since(checked[""]) < scrubInterval {
			continue
		}
		scrubbed, checked = run, m.scrub(ctx, run, checked)
	}
}

// scrub takes and returns when each file was last found whole. The empty name has the time of the scrub itself.
func (m *Member) scrub(ctx context.Context, run *run, earlier map[string]time.Time) map[string]time.Time {
	checked, unsettled := map[string]time.Time{}, false
	for _, path := range m.glob("indices/*/*/index/*") {
		if info, err := vfs.Stat(path); err != nil || ctx.Err() != nil {
			continue
		} else if at := earlier[path]; at.After(info.ModTime()) && time.Since(at) < rescrubInterval {
			checked[path] = at
			continue
		}
		hasFooter, whole, err := checkFooter(path, func(bytes int64) { agent.Pause(ctx, time.Duration(bytes)*time.Second/scrubRate) })
		if whole {
			checked[path] = time.Now()
		} else if hasFooter && err == nil || errors.Is(err, syscall.EIO) {
			err := m.failCopy(ctx, run, path)
			slog.Error("a file of a shard does not match its checksum", "path", path, "error", err)
			unsettled = unsettled || errors.Is(err, agent.ErrStarting)
		}
	}
	if !unsettled {
		checked[""] = time.Now()
	}
	return checked
}

// failCopy has the cluster recover the copy that a garbled file belongs to. The only copy of a shard goes on serving what it can.
func (m *Member) failCopy(ctx context.Context, run *run, path string) error {
	folder := filepath.Dir(filepath.Dir(path))
	uuids, err := run.api.indexUUIDs(ctx)
	var shard node.Shard
	shard.Number, _ = strconv.Atoi(filepath.Base(folder))
	for name, uuid := range uuids {
		if uuid == filepath.Base(filepath.Dir(folder)) {
			shard.Index = name
		}
	}
	if err != nil || shard.Index == "" {
		return err
	}
	state, err := get[clusterState](ctx, run.api, run.api.stateURL("nodes,routing_table/"+url.PathEscape(shard.Index), ""))
	if err != nil {
		return err
	}
	why := fmt.Sprintf("%s of %s does not match its checksum", filepath.Base(path), shard)
	var own, others int
	for _, one := range state.RoutingTable.Indices[shard.Index].Shards[shard.Number] {
		switch here := state.Nodes[one.Node].Name == m.host.Name; {
		case here && one.State == "INITIALIZING", one.State == "UNASSIGNED" && one.Primary:
			return agent.ErrStarting
		case here:
			own++
		case one.State == "STARTED":
			others++
		}
	}
	if own > 0 && others == 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		run.garbled = why
		return nil
	}
	if err := m.markCorrupt(folder, why); err != nil || own == 0 {
		return err
	}
	return run.api.cancel(ctx, idlePrimary{shard.Index, shard.Number, m.host.Name, true})
}

// retryAllocations has the master go on with copies that it has given up on after five failures, as on a disk that was full.
func (m *Member) retryAllocations(ctx context.Context) {
	for agent.Pause(ctx, retryInterval) {
		if run := m.currentRun(); run != nil && run.views.exhausted() {
			_ = run.api.do(ctx, http.MethodPost, "/_cluster/reroute?retry_failed=true&filter_path=acknowledged&"+run.api.masterTimeout()) // It is repeated.
		}
	}
}
