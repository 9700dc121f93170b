package backup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func streamOf(cluster, timeline, group string, pieces int, led, from, until int64) Stream {
	name, id, _ := strings.Cut(cluster, "#")
	return Stream{
		Kind: "Redis", Namespace: "shop", Cluster: name, ClusterID: name + id, Timeline: timeline, Pieces: pieces, Piece: Piece{Group: group},
		Folder: fmt.Sprint(group, "@", led), Led: led, From: from, Until: until, Bases: []Base{{From: from}},
	}
}

// history has a failover of b that a copy bridges, one of a that leaves a gap, and a reshard.
var history = []Stream{
	streamOf("db", "two", "a", 2, 100, 100, 200), streamOf("db", "two", "a", 2, 210, 205, 300),
	streamOf("db", "two", "b", 2, 102, 102, 150), streamOf("db", "two", "b", 2, 155, 125, 305),
	streamOf("db", "one", "a", 1, 400, 400, 500),
}

func TestAWindowNeedsEveryPieceOfOneTimeline(t *testing.T) {
	if got, want := Windows(history), []Window{{102, 200}, {205, 300}, {400, 500}}; !slices.Equal(got, want) {
		t.Errorf("the windows are %v, want %v", got, want)
	}
	if mixed := Windows([]Stream{streamOf("db", "x", "a", 2, 1, 1, 9), streamOf("db", "y", "b", 2, 1, 1, 9)}); mixed != nil {
		t.Errorf("pieces of different timelines make %v", mixed)
	}
}

func TestAMomentComesFromWhoeverLedThen(t *testing.T) {
	for second, want := range map[int64]string{140: "a@100 b@102", 152: "a@100 b@155", 207: "a@210 b@155", 0: "a@400"} {
		summary, err := Moment{Second: second, Kind: "Redis"}.Find(history)
		if err != nil {
			t.Fatal(err)
		}
		var folders []string
		for _, piece := range summary.Pieces {
			folders = append(folders, piece.Cut.Stream)
		}
		if got := strings.Join(folders, " "); got != want {
			t.Errorf("second %d comes from %s, want %s", second, got, want)
		}
	}
}

func TestAMomentIsNeverGuessed(t *testing.T) {
	other, namesake := streamOf("other", "e", "a", 1, 100, 100, 200), streamOf("db#2", "e", "a", 1, 100, 100, 200)
	for want, c := range map[string]struct {
		moment Moment
		more   []Stream
	}{
		"gap between 1970-01-01T00:03:20Z and 1970-01-01T00:03:25Z": {Moment{Second: 203}, nil},
		"they begin at":            {Moment{Second: 50}, nil},
		"they end at":              {Moment{Second: 501}, nil},
		"shop/db and shop/other":   {Moment{Second: 150, Own: []string{"new", "shop/new"}}, []Stream{other}},
		"the ID db or db2":         {Moment{Second: 150}, []Stream{namesake}},
		"no logs of a Redis other": {Moment{Second: 150, Cluster: "other"}, nil},
	} {
		c.moment.Kind = "Redis"
		if _, err := c.moment.Find(slices.Concat(history, c.more)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	own, err := Moment{Second: 150, Kind: "Redis", Own: []string{"db2", "shop/db"}}.Find(slices.Concat(history, []Stream{other, namesake}))
	if err != nil || own.ClusterID != "db2" {
		t.Errorf("a cluster finds %+v of itself: %v", own, err)
	}
}
