package memcached_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/examples/memcached"
	"drover.dev/drover/examples/memcached/api"
	"drover.dev/drover/test/sim"
)

var simulated = &sim.Engine{
	Driver: memcached.Driver,
	Manifest: func(spec sim.Spec) v1.Cluster {
		return &api.Memcached{Spec: api.MemcachedSpec{ClusterSpec: spec.ClusterSpec(), Members: int32(spec.Members)}}
	},
	New:      newModel,
	Groups:   []int{1},
	Members:  []int{1, 2, 3, 4},
	Versions: []string{"1.5.22", "1.6.18"},
	Configs:  []map[string]string{nil, {"threads": "2"}, {"threads": "8", "conn-limit": "512"}, {"threads": "0"}},
	Steps:    []string{"Configure"},
	Events:   []string{"options rejected"},
	Lacks:    []string{"Switchover Succeeded", "AcceptDataLoss Succeeded", "remedy accept loss"},
	Seeds:    30,
}

func TestSimulation(t *testing.T) { sim.Explore(t, simulated) }

func TestRejectedOptionsCostOneRestart(t *testing.T) {
	spec := sim.Spec{Groups: 1, Members: 3, Version: "1.6.18", VolumeSize: 1 << 30, Config: map[string]string{"threads": "2"}}
	sim.Run(t, simulated, sim.Options{Spec: spec}, func(t *testing.T, c *sim.Cluster) {
		c.Settle()
		bad := spec
		bad.Config = map[string]string{"threads": "0"}
		c.Apply(bad)
		c.Wait(2 * time.Minute)

		stalled := meta.FindStatusCondition(c.Status().Conditions, v1.Stalled)
		if stalled.Reason != v1.ReasonConfigRejected || !strings.Contains(stalled.Message, "Number of threads") {
			t.Errorf("status does not quote the server: %s", c.Summary())
		}
		if why := c.Model.WhyUnready(spec); why != "" {
			t.Errorf("the last good options are not in force: %s", why)
		}
		if restarts := c.Tally["step DeletePod"]; restarts != 1 {
			t.Errorf("%d pods were restarted, want 1", restarts)
		}
		if err := c.Failure(); err != nil {
			t.Error(err)
		}
	})
}
