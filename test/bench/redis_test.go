//go:build bench

package bench

import (
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestRedis(t *testing.T) {
	for _, shape := range []struct{ name, fields string }{{"Redis", "members: 3"}, {"Redis with Sentinel", "members: 3, sentinel: {}"}} {
		t.Run(shape.name, func(t *testing.T) {
			awaitQuiet(t)
			r := redistest.StartRedis(t, redistest.Redis72, shape.fields)
			var atRest []baseline
			for _, ledger := range r.Ledgers {
				atRest = append(atRest, gapAtRest(t, r.Cluster, ledger))
			}
			measure := func(name string, change func(t *testing.T)) {
				r.Step(t, name, func(t *testing.T) {
					change(t)
					r.Ledgers[0].AwaitWrites(t)
					r.AwaitReady(t)
					for i, ledger := range r.Ledgers {
						for way, gap := range ledger.Check(t).Gaps {
							atRest[i].compare(shape.name+": "+name+", longest write gap by "+way, "", gap)
						}
					}
				})
			}
			measure("Switchover", func(t *testing.T) { r.Operate(t, "switch", "type: Switchover").AwaitEnd(t, harness.Ready) })
			measure("rolling restart", func(t *testing.T) { r.Operate(t, "restart", "type: Restart").AwaitEnd(t, harness.Ready) })
			measure("primary's server killed", func(t *testing.T) {
				primary := r.Primary(t).Pod
				r.Crash(func() { harness.Kill(t, primary, "redis-server") })
			})
			measure("primary killed for good", func(t *testing.T) {
				primary := r.Primary(t).Pod
				defer harness.Taint(t, primary.Spec.NodeName, "example.com/closed=true:NoSchedule")()
				r.Crash(func() {
					harness.Kill(t, primary)
					harness.DeletePods(t, primary)
				})
				r.Ledgers[0].AwaitWrites(t)
			})
		})
	}
}
