package plan

import (
	"strings"

	"drover.dev/drover/internal/lifecycle"
)

// Sources names the node that asks for the snapshot, which the data nodes then write.
func (c *Cluster) Sources() lifecycle.Sources {
	switch {
	case c.health.Outage != nil:
		return lifecycle.Sources{Wait: c.health.Outage.Message}
	case len(c.memory.Draining) > 0:
		// The snapshot would hold the setting that keeps shards off them.
		return lifecycle.Sources{Wait: "nodes are being drained"}
	}
	from := c.master
	if others := c.where(func(m *member) bool { return m != c.master && m.steady() }); len(others) > 0 {
		from = others[0]
	}
	return lifecycle.Sources{Pieces: []lifecycle.Source{{Member: from.Member}}}
}

// Layout changes when a drain begins. Shards may move, since the engine moves none that it is saving.
func (c *Cluster) Layout() string { return strings.Join(c.memory.Draining, " ") }
