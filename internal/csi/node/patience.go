//go:build linux

package node

import (
	"context"
	"errors"
	"sync"
	"time"
)

// patience is how long a pool's mount may take to answer.
const patience = 10 * time.Second

var errNoAnswer = errors.New("the pool's mount does not answer")

// busySet holds the keys that are being worked on.
type busySet struct{ keys sync.Map }

func (b *busySet) enter(key string) bool {
	_, taken := b.keys.LoadOrStore(key, struct{}{})
	return !taken
}

func (b *busySet) leave(key string) { b.keys.Delete(key) }

// await gives up on a system call that hangs, and hands a late result to discard.
// The call keeps its thread, so no other with that key starts until it has returned.
func await[T any](ctx context.Context, calls *busySet, key string, call func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	var nothing T
	if !calls.enter(key) {
		return nothing, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer := make(chan outcome)
	go func() {
		value, err := call()
		calls.leave(key)
		select {
		case answer <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	select {
	case got := <-answer:
		return got.value, got.err
	case <-ctx.Done():
		return nothing, errNoAnswer
	}
}
