package member

import (
	"testing"

	"drover.dev/drover/internal/engine/redis/node"
)

func TestFullnessEndsWithRoomOrAWrite(t *testing.T) {
	refused := node.Info{MaxMemory: 1000, Memory: 910, RefusedForMemory: 1, Changes: 5}
	for name, c := range map[string]struct {
		then node.Info
		full bool
	}{
		"nothing happens":           {refused, true},
		"writes go on":              {node.Info{MaxMemory: 1000, Memory: 910, RefusedForMemory: 1, Changes: 6}, false},
		"some more are refused":     {node.Info{MaxMemory: 1000, Memory: 910, RefusedForMemory: 2, Changes: 6}, true},
		"keys have expired":         {node.Info{MaxMemory: 1000, Memory: 800, RefusedForMemory: 1, Changes: 5}, false},
		"the limit has been raised": {node.Info{MaxMemory: 2000, Memory: 910, RefusedForMemory: 1, Changes: 5}, false},
	} {
		var r run
		r.noteFullness(&refused)
		r.info = refused
		if r.noteFullness(&c.then); (r.fullAt > 0) != c.full {
			t.Errorf("%s: full is not %t", name, c.full)
		}
	}
}
