package agent

import (
	"context"
	"sync"
	"sync/atomic"
)

// Kept is a note with its content in memory. Settings and certificates are kept so, and let a server start while no operator runs.
type Kept[Content any] struct {
	Note[Content]
	content atomic.Pointer[Content]
	arrived chan struct{}
	first   sync.Once
}

// Open reads the note of that name, if there is one.
func (k *Kept[Content]) Open(host Host, name string) error {
	k.Note, k.arrived = NoteOn[Content](host, name), make(chan struct{})
	found, err := k.Read()
	if found != nil {
		k.Publish(*found)
	}
	return err
}

// Get is nil until there is any content. What it points to must not be changed.
func (k *Kept[Content]) Get() *Content { return k.content.Load() }

// Set changes the content once that is on the disk.
func (k *Kept[Content]) Set(content Content) error {
	err := k.Write(content)
	if err == nil {
		k.Publish(content)
	}
	return err
}

// Publish changes the content in memory alone.
func (k *Kept[Content]) Publish(content Content) {
	k.content.Store(&content)
	k.first.Do(func() { close(k.arrived) })
}

// Amend changes the content, if there is any. Callers must not run it side by side.
func (k *Kept[Content]) Amend(change func(*Content)) error {
	if k.Get() == nil {
		return nil
	}
	next := *k.Get()
	change(&next)
	return k.Set(next)
}

// Await returns once there is content.
func (k *Kept[Content]) Await(ctx context.Context) error {
	select {
	case <-k.arrived:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Discard forgets the content. It must come before the member runs.
func (k *Kept[Content]) Discard() error {
	k.content.Store(nil)
	k.arrived, k.first = make(chan struct{}), sync.Once{}
	return k.Remove()
}
