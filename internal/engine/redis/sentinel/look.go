package sentinel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	answerTimeout = 500 * time.Millisecond
	// pingsMissed ends a primary's lease about when this Sentinel would vote against it.
	pingsMissed = 2 * time.Second
)

// sight is one look at the Sentinel.
type sight struct {
	node.Watch
	info  string
	epoch uint64
	// answering means that the primary answers its pings, and failingOver that it is replacing the primary.
	answering, failingOver bool
	// trouble is why it could not do its part in a failover, or empty.
	trouble string
	unheard map[string]time.Duration
}

// look needs tending.
func (m *Member) look(ctx context.Context, name string) (sight, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// Only the address that it gives to clients changes as soon as a replica is promoted.
	address := redis.NewStringSliceCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
	primary := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	replicas := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", name)
	peers := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "SENTINELS", name)
	pipe := m.server.Pipeline()
	info := pipe.Info(ctx, "server", "sentinel")
	_ = pipe.BatchProcess(ctx, address, primary, replicas, peers) // Exec reports their errors.
	if _, err := pipe.Exec(ctx); err != nil || len(address.Val()) != 2 {
		return sight{}, fmt.Errorf("the Sentinel does not answer: %w", channel.RootCause(err))
	}

	seen := sight{info: info.Val(), unheard: map[string]time.Duration{}, failingOver: strings.Contains(primary.Val()["flags"], "failover_in_progress")}
	seen.Primary = addressOf(address.Val()[0], address.Val()[1])
	seen.epoch, _ = strconv.ParseUint(primary.Val()["config-epoch"], 10, 64)
	if strings.Contains(seen.info, "sentinel_tilt:1") {
		seen.trouble = "it has stalled, and takes no part in failovers for 30 s"
	}
	note := func(what string, fields map[string]string) node.Announce {
		at := addressOf(fields["ip"], fields["port"])
		silence, _ := strconv.ParseInt(fields["last-ok-ping-reply"], 10, 64)
		seen.unheard[at.String()] = time.Duration(silence) * time.Millisecond
		if at == seen.Primary {
			seen.answering = silence < pingsMissed.Milliseconds()
		}
		if unreached(fields["flags"]) {
			seen.trouble = cmp.Or(seen.trouble, fmt.Sprintf("it does not reach the %s at %s", what, at))
		}
		return at
	}
	note("primary", primary.Val())
	for _, fields := range replicas.Val() {
		if !slices.Contains(m.dropped, addressOf(fields["ip"], fields["port"])) {
			seen.Replicas = append(seen.Replicas, note("replica", fields))
		}
	}
	for _, fields := range peers.Val() {
		seen.Sentinels = append(seen.Sentinels, note("Sentinel", fields))
	}
	return seen, nil
}

// unreached passes over master_down, which is a peer's opinion of the primary, and stays set after a failover.
func unreached(flags string) bool {
	return slices.ContainsFunc(strings.Split(flags, ","), func(flag string) bool { return flag == "s_down" || flag == "o_down" || flag == "disconnected" })
}

func addressOf(host, port string) node.Announce {
	number, _ := strconv.Atoi(port)
	return node.Announce{Host: host, Port: number}
}
