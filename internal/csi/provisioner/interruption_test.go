package provisioner

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var errKilled = errors.New("killed")

// killAt lets nothing through from that point on. Write n has the point 2n before it, and 2n+1 after it.
func (w *world) killAt(point int) (killed *bool) {
	killed = new(false)
	w.step = func(write func() error) error {
		if point == 1 {
			w.must(write())
		}
		if point -= 2; point < 0 {
			*killed = true
			return errKilled
		}
		return write()
	}
	return killed
}

func TestInterruptionLeavesNothingBehind(t *testing.T) {
	type claim = *corev1.PersistentVolumeClaim
	scenarios := map[string]struct {
		begin  func(*world) claim
		writes int
		// size is what the claim ends with. At 0 it has been deleted.
		size int64
	}{
		"provision": {func(w *world) claim { return w.addClaim("data", gi) }, 2, gi},
		"expand":    {func(w *world) claim { c := w.addUsedClaim(); w.resize(c, 2*gi); return c }, 3, 2 * gi},
		"delete":    {func(w *world) claim { c := w.addUsedClaim(); w.remove(c); return c }, 3, 0},
		"delete the volume first": {func(w *world) claim {
			c := w.addUsedClaim()
			w.remove(&w.volumes()[0])
			w.run()
			w.expectSize(c, gi)
			w.remove(c)
			return c
		}, 2, 0},
	}
	for name, scenario := range scenarios {
		for point := range 2*scenario.writes + 1 {
			// Without a restart, the same points are calls that fail with or without effect.
			for _, then := range []struct{ restart, deleteClaim bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
				if then.deleteClaim && scenario.size == 0 {
					continue
				}
				t.Run(fmt.Sprintf("%s/%d/%+v", name, point, then), func(t *testing.T) {
					w := newWorld(t)
					claim := scenario.begin(w)
					killed := w.killAt(point)
					if w.run(); *killed != (point < 2*scenario.writes) {
						t.Fatalf("the scenario does not make %d writes", scenario.writes)
					}
					if w.step = unhindered; then.restart {
						w.restart()
					}
					if then.deleteClaim {
						w.remove(claim)
					}
					if w.run(); then.deleteClaim || scenario.size == 0 {
						w.expectCounts(0, 0)
					} else {
						w.expectSize(claim, scenario.size)
					}
				})
			}
		}
	}
}

func TestAbandonedClaimFreesItsSpaceAndAsksForASweep(t *testing.T) {
	w := newWorld(t)
	first := w.addClaim("data", 10*gi)
	w.killAt(2)
	w.run()
	w.step = unhindered
	w.remove(first)
	second := w.addClaim("data", 10*gi)
	w.run()
	w.expectSize(second, 10*gi)
	if w.sweeps != 1 {
		t.Errorf("%d sweeps were asked for", w.sweeps)
	}
}

func TestPoolDeletedDuringProvisioningGetsNoVolume(t *testing.T) {
	w := newWorld(t)
	w.addClaim("data", gi)
	w.step = func(write func() error) error {
		w.step = unhindered
		w.remove(w.pool)
		return write()
	}
	if w.run(); len(w.volumes()) != 0 {
		t.Errorf("left %v", w.volumes())
	}
}

func TestSweepTakesOnlyEmptyDirectoriesThatWereProvisioned(t *testing.T) {
	const orphan, filled = "pvc-00000000-0000-0000-0000-000000000001", "pvc-00000000-0000-0000-0000-000000000002"
	w := newWorld(t)
	waiting := volumeNameFor(w.addClaim("waiting", 11*gi).UID)
	w.store.limits = map[string]int64{orphan: gi, filled: gi, waiting: gi, "pvc-by-hand": gi}
	w.store.hasFiles[filled] = true
	w.run()
	w.expectCounts(0, 3)
	if w.store.limits[orphan] != 0 {
		t.Errorf("left %v", w.store.limits)
	}
}
