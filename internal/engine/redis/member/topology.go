package member

import (
	"context"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

// topology is how a member knows its place and changes it: by the cluster bus, or by the agents' roster.
type topology interface {
	register(server *channel.Server)
	keep(ctx context.Context)

	// tend looks after the file that holds the member's place, and recover mends that before a start. What it cannot mend is a FlawError.
	tend(ctx context.Context)
	recover() error
	// abandon gives up the node ID of a member whose files are damaged.
	abandon(why string) error
	// forgetOriginal is the topology's part of ForgetOriginal.
	forgetOriginal() error
	// prepare comes before each start. If anew, the member gives up its node ID. It needs acting.
	prepare(ctx context.Context, anew bool) error
	// followStandIn comes after prepare, for a member that has no data and is to copy a source. One that has a place already keeps it.
	followStandIn(order *node.Follow) error
	// lines are its part of the config at a start. It needs mu.
	lines() [][]string
	// saved works while the server loads or is down. current has the server's own word.
	saved() (node.View, error)
	current(ctx context.Context) (node.View, error)
	// inquire adds its questions to a look. The result gives the text of CLUSTER INFO and CLUSTER NODES.
	inquire(ctx context.Context, pipe redis.Pipeliner, withNodes bool) func() (state, nodes string)
	// roster is nil on the cluster bus.
	roster() *node.Roster

	// align is its part of enforce, and returns the settings that it wants. It needs acting.
	align(ctx context.Context, run *run, now *outlook) (map[string]string, error)
	// mend follows a look that was answered.
	mend(ctx context.Context, info *node.Info)

	// promote makes a replica primary, and stepDown has the old primary follow it. Both need acting.
	promote(ctx context.Context) error
	stepDown(ctx context.Context, heir *node.Entry) error
	// takeOver is promote for a failover, unless the member is no longer what the order takes it for.
	takeOver(ctx context.Context, order node.Amendment) error
	// yieldTo is for a primary that came back from a crash with less than the heir.
	yieldTo(ctx context.Context, heir *node.Entry)
	// clientsFollow reports whether clients would find a new primary now. It needs mu.
	clientsFollow() bool
	// relays reports whether clients are passed on to the primary, and whether that is about to end. It needs mu.
	relays() (now, ending bool)
	// linger waits, before the server stops, until no client needs to be passed on.
	linger(ctx context.Context)
}
