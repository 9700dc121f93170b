//go:build e2e

package e2e

import (
	"os"
	"testing"

	"drover.dev/drover/test/harness/redistest"
)

func TestMain(m *testing.M) { os.Exit(redistest.Main(m)) }
