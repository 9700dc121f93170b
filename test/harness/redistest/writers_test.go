package redistest

import (
	"testing"
	"time"
)

func TestTwoWritersAtOneTimeAreFound(t *testing.T) {
	at := func(writer string, seconds ...int64) (probe Acceptance) {
		for _, second := range seconds {
			probe.Writes = append(probe.Writes, Write{time.Unix(second, 0), time.Unix(second, 1), writer})
		}
		return probe
	}
	if count, err := CountWriters(at("old", 1, 2), at("new", 3, 4)); count != 2 || err != nil {
		t.Errorf("one after the other gives %d, %v", count, err)
	}
	if _, err := CountWriters(at("old", 1, 3), at("new", 2, 4)); err == nil {
		t.Error("an overlap passes")
	}
}
