package agent

import (
	"context"
	"sync"

	"drover.dev/drover/internal/agent/protocol"
)

// memoKeeper keeps the newest memo of the record on the volume. A disk that hangs holds up no report.
type memoKeeper struct {
	note    Note[protocol.Memo]
	changed Bell

	mu     sync.Mutex
	newest protocol.Memo
}

func keepMemos(ctx context.Context, host Host) (*memoKeeper, error) {
	k := &memoKeeper{note: NoteOn[protocol.Memo](host, "memo"), changed: NewBell()}
	err := k.note.ReadInto(&k.newest)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-k.changed:
				_ = k.note.Jot(k.swap(protocol.Memo{})) // The other members have it too.
			}
		}
	}()
	return k, err
}

// swap takes in a memo, and returns the newest.
func (k *memoKeeper) swap(offered protocol.Memo) protocol.Memo {
	k.mu.Lock()
	defer k.mu.Unlock()
	if offered.Serial > k.newest.Serial {
		k.newest = offered
		k.changed.Ring()
	}
	return k.newest
}
