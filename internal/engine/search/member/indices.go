package member

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

// indexSettings are those that the view needs.
type indexSettings struct {
	// Compatibility is set for an archive, which later versions open too. So they do one that is VerifiedReadOnly.
	Version          struct{ Created, Compatibility string }
	VerifiedReadOnly string `json:"verified_read_only"`
	Unassigned       struct {
		NodeLeft struct {
			Delay string `json:"delayed_timeout"`
		} `json:"node_left"`
	}
}

var restartDelay = fmt.Sprintf("%.0fs", node.RestartTime.Seconds())

// major is that of the version which created the index, or 0 if its age is no obstacle.
func (s indexSettings) major(dialect *node.Dialect) int {
	const openSearchBit, perMajor = 1 << 27, 1_000_000
	switch id, _ := strconv.Atoi(s.Version.Created); {
	case id == 0 || s.Version.Compatibility != "" || s.VerifiedReadOnly == "true":
		return 0
	case dialect == node.OpenSearch && id&openSearchBit == 0: // Elasticsearch 7 wrote it, in the format of OpenSearch 1.
		return 1
	default:
		return id &^ openSearchBit / perMajor
	}
}

func (s *clusterState) oldestIndex(dialect *node.Dialect) (oldest *node.OldIndex) {
	for _, name := range slices.Sorted(maps.Keys(s.Metadata.Indices)) {
		if major := s.Metadata.Indices[name].Settings.Index.major(dialect); major > 0 && (oldest == nil || major < oldest.Major) {
			oldest = &node.OldIndex{Name: name, Major: major}
		}
	}
	return oldest
}

// delayed names the indices whose copies wait for an absent node for the default time. System indices take no such setting, and are small.
func (s *clusterState) delayed() (names []string) {
	for name, index := range s.RoutingTable.Indices {
		ordinary := !strings.HasPrefix(name, ".") || strings.HasPrefix(name, ".ds-")
		waits := slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(index.Shards))...), func(one shardCopy) bool { return one.Unassigned.Delayed })
		if ordinary && waits && s.Metadata.Indices[name].Settings.Index.Unassigned.NodeLeft.Delay == "" {
			names = append(names, name)
		}
	}
	return names
}

func (s *clusterState) postponed() (names []string) {
	for name, index := range s.Metadata.Indices {
		if index.Settings.Index.Unassigned.NodeLeft.Delay == restartDelay {
			names = append(names, name)
		}
	}
	return names
}

// postpone goes by a setting of each index. That runs out by itself, where turning allocation off would outlast a dead operator.
func (a *api) postpone(ctx context.Context, longer bool) error {
	const namesInAURL = 12
	state, err := a.state(ctx)
	names, delay := state.postponed(), (*string)(nil)
	if longer {
		names, delay = state.delayed(), &restartDelay
	}
	for batch := range slices.Chunk(names, namesInAURL) {
		err = errors.Join(err, a.setDelay(ctx, batch, delay))
	}
	return err
}

// setDelay passes over an index that refuses, as a read-only one does.
func (a *api) setDelay(ctx context.Context, indices []string, delay *string) error {
	route := "/" + url.PathEscape(strings.Join(indices, ",")) + "/_settings?ignore_unavailable=true&timeout=0s&" + a.masterTimeout()
	_, err := call[nothing](ctx, a, http.MethodPut, route, &map[string]*string{"index.unassigned.node_left.delayed_timeout": delay})
	switch half := len(indices) / 2; {
	case !isRefusal(err):
		return err
	case half == 0:
		return nil
	default:
		return errors.Join(a.setDelay(ctx, indices[:half], delay), a.setDelay(ctx, indices[half:], delay))
	}
}
