package glustersim

import (
	"testing"

	"drover.dev/drover/test/sim"
)

func TestSimulation(t *testing.T) { sim.Explore(t, Engine) }
