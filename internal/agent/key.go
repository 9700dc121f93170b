package agent

import (
	"context"

	"log/slog"
	"os"
	"path/filepath"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// takeKey keeps children from inheriting the key.
func takeKey() (channel.Key, error) {
	key := channel.Key(os.Getenv(protocol.EnvKey))
	return key, os.Unsetenv(protocol.EnvKey)
}

// stopOnNewKey restarts the container when the key's Secret was lost and made anew,
// since the operator could otherwise never reach this agent again.
func stopOnNewKey(ctx context.Context, key channel.Key, stop func()) {
	for Pause(ctx, 5*time.Second) {
		if mounted, err := os.ReadFile(filepath.Join(protocol.KeyDir, protocol.FingerprintEntry)); err == nil && string(mounted) != key.Fingerprint() {
			slog.Warn("the cluster's key has changed; restarting to use it")
			stop()
		}
	}
}
