package agent

import (
	"errors"
	"log/slog"
	"sync"

	"drover.dev/drover/internal/follow"
)

// SourceNotes are what a member keeps about the source that it follows, so that it goes on with no operator.
type SourceNotes struct {
	mu    sync.Mutex
	given Kept[follow.Source]
	stop  Kept[stop]
}

// stop is why the member follows an address no more. It stays, since a source that has lost its data soon fills up again.
type stop struct {
	Address string `json:"address"`
	Why     string `json:"why"`
}

// ErrStopped is the fault of a member that has stopped following.
var ErrStopped = errors.New("following has stopped")

// Open reads them.
func (n *SourceNotes) Open(host Host) error {
	return errors.Join(n.given.Open(host, "source"), n.stop.Open(host, "stopped"))
}

// Set stores how the source is reached.
func (n *SourceNotes) Set(given follow.Source) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.given.Set(given)
}

// Given is nil when there is no source.
func (n *SourceNotes) Given() *follow.Source {
	if given := n.given.Get(); given != nil && given.Address != "" {
		return given
	}
	return nil
}

// Stopped is why the member follows the given source no more, or empty.
func (n *SourceNotes) Stopped() string {
	if stop, given := n.stop.Get(), n.Given(); stop != nil && given != nil && stop.Address == given.Address {
		return stop.Why
	}
	return ""
}

// Stop holds until the source has another address, and returns ErrStopped.
func (n *SourceNotes) Stop(why string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if given := n.Given(); given != nil {
		next := stop{given.Address, why}
		slog.Warn("following stops, and the data is kept", "why", why, "error", n.stop.Set(next))
		n.stop.Publish(next) // Also on a full disk.
	}
	return ErrStopped
}
