package agent

import (
	"context"
	"time"
)

// Pause paces a loop, and reports whether it should go on.
func Pause(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}
