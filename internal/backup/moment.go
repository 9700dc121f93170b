package backup

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent/protocol"
)

// Window is a run of seconds, both ends included, each of which can be restored.
type Window struct{ From, To int64 }

// Stamp writes a second as users do.
func Stamp(second int64) string { return time.Unix(second, 0).UTC().Format(time.RFC3339) }

// Windows returns those of one cluster's streams, the oldest first. A window changes only where a stream begins or ends.
func Windows(streams []Stream) (windows []Window) {
	var edges []int64
	for i := range streams {
		edges = append(edges, streams[i].From, streams[i].Until+1)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i := 0; i+1 < len(edges); i++ {
		switch last := len(windows) - 1; {
		case covering(streams, edges[i]) == nil:
		case last >= 0 && windows[last].To+1 == edges[i]:
			windows[last].To = edges[i+1] - 1
		default:
			windows = append(windows, Window{edges[i], edges[i+1] - 1})
		}
	}
	return windows
}

// covering returns a stream for each piece of one timeline, or nil if the second cannot be restored.
func covering(streams []Stream, second int64) []*Stream {
	timelines := map[string]map[string]*Stream{}
	var whole map[string]*Stream
	var led int64
	for i := range streams {
		s := &streams[i]
		if !s.Covers(second) {
			continue
		}
		if timelines[s.Timeline] == nil {
			timelines[s.Timeline] = map[string]*Stream{}
		}
		pieces := timelines[s.Timeline]
		if rival := pieces[s.Piece.Group]; rival == nil || s.outranks(rival, second) {
			pieces[s.Piece.Group] = s
		}
		if len(pieces) == s.Pieces && (whole == nil || s.Led >= led) {
			whole, led = pieces, s.Led
		}
	}
	return slices.SortedFunc(maps.Values(whole), func(a, b *Stream) int {
		return cmp.Or(cmp.Compare(len(a.Piece.Group), len(b.Piece.Group)), cmp.Compare(a.Piece.Group, b.Piece.Group))
	})
}

// outranks prefers the member that led at that second, since the others only had copies. Failing that, the next to lead.
func (s *Stream) outranks(other *Stream, second int64) bool {
	if s.Led <= second && other.Led <= second {
		return s.Led > other.Led
	}
	return s.Led < other.Led
}

// Moment asks for the data of a cluster at one time.
type Moment struct {
	// Second is 0 for the latest.
	Second int64
	Kind   string
	// Cluster is a name, NAMESPACE/NAME or an ID. Without it, Own counts if it has streams, and else the only cluster that has.
	Cluster string
	// Own is the ID and then the NAMESPACE/NAME of the cluster that is being restored.
	Own []string
}

// Find describes the moment as if it were a backup. Its errors are lasting.
func (m Moment) Find(streams []Stream) (*Summary, error) {
	clusters, err := m.sources(streams)
	if err != nil {
		return nil, err
	}
	var windows []Window
	for _, own := range clusters {
		windows = append(windows, Windows(own)...)
	}
	if len(windows) == 0 {
		return nil, protocol.Lasting("the logs in the store do not cover any moment yet")
	}
	second := cmp.Or(m.Second, slices.MaxFunc(windows, func(a, b Window) int { return cmp.Compare(a.To, b.To) }).To)
	var found []*Stream
	for _, id := range slices.Sorted(maps.Keys(clusters)) {
		if pieces := covering(clusters[id], second); pieces != nil && found != nil {
			return nil, protocol.Lasting("two clusters of that name have logs of %s; set cluster to the ID %s or %s", Stamp(second), found[0].ClusterID, id)
		} else if pieces != nil {
			found = pieces
		}
	}
	if found == nil {
		return nil, protocol.Lasting("the logs do not cover %s; %s", Stamp(second), nearest(windows, second))
	}
	return summarize(found, second), nil
}

// sources returns, by ID, the streams of each cluster that has had the name that is meant.
func (m Moment) sources(streams []Stream) (map[string][]Stream, error) {
	names := map[string]bool{}
	for _, wanted := range append(slices.Clone(m.Own), "") {
		clusters := map[string][]Stream{}
		clear(names)
		for _, s := range streams {
			aliases := []string{"", s.ClusterID, s.Cluster, s.Namespace + "/" + s.Cluster}
			if s.Kind == m.Kind && slices.Contains(aliases, cmp.Or(m.Cluster, wanted)) {
				clusters[s.ClusterID], names[aliases[3]] = append(clusters[s.ClusterID], s), true
			}
		}
		if len(names) == 1 {
			return clusters, nil
		}
	}
	if len(names) > 1 {
		return nil, protocol.Lasting("the store has logs of %s; name one in cluster", strings.Join(slices.Sorted(maps.Keys(names)), " and "))
	}
	return nil, protocol.Lasting("the store has no logs of a %s; they are kept with backup.continuous", strings.TrimSpace(m.Kind+" "+m.Cluster))
}

func nearest(windows []Window, second int64) string {
	var before, after int64
	for _, window := range windows {
		if window.To < second {
			before = max(before, window.To)
		} else {
			after = min(cmp.Or(after, window.From), window.From)
		}
	}
	switch {
	case before == 0:
		return "they begin at " + Stamp(after)
	case after == 0:
		return "they end at " + Stamp(before)
	}
	return fmt.Sprintf("they have a gap between %s and %s", Stamp(before), Stamp(after))
}

func summarize(streams []*Stream, second int64) *Summary {
	// An upgrade rolls through the pieces, so the last to begin leading has the highest version.
	origin := slices.MaxFunc(streams, func(a, b *Stream) int { return cmp.Compare(a.Led, b.Led) }).Origin
	summary := &Summary{
		Name: Stamp(second), Kind: origin.Kind, Namespace: origin.Namespace, Cluster: origin.Cluster, ClusterID: origin.ClusterID,
		Distribution: origin.Distribution, Version: origin.Version, Began: time.Unix(second, 0).UTC(),
		Folder: path.Join(LogsDir, origin.ClusterID) + "@" + strconv.FormatInt(second, 10),
	}
	for _, s := range streams {
		piece, base := s.Piece, s.BaseFor(second)
		piece.MemoryLimit, piece.Cut = base.MemoryLimit, Cut{s.Folder, second}
		piece.Bytes = base.Bytes // How much of the log comes before the second is known only once it is read.
		summary.Pieces = append(summary.Pieces, piece)
	}
	return summary
}

// Cut is a stream, by its folder, up to a second.
type Cut struct {
	Stream string `json:"stream"`
	Second int64  `json:"second"`
}
