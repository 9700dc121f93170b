package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/node"
)

// A fence is a min-replicas-to-write that no source can meet, on a primary and on each replica that could succeed it.
// The value also holds the number of the fence and what the setting was before, so any agent can lift it, and none lifts another's.
//
// A source that Drover runs would put that setting back. It is fenced by node.FenceUser, and keeps the fence on its volumes.
const (
	needed, within = "min-replicas-to-write", "min-replicas-max-lag"
	// fenceUnit is above any real number of replicas.
	fenceUnit = 1000
	// fenceBase keeps fences apart from the 1000000 with which people, and Drover's own agents, close a server.
	fenceBase = 2000
	// replicaTimeout keeps a replica that is out of reach from making writers wait for long.
	replicaTimeout = 500 * time.Millisecond
)

// ErrOwn means that the address has come to lead to the cluster that asks.
var ErrOwn = errors.New("the address leads to this very cluster")

// Fenced is the state of a primary that refuses writes.
type Fenced struct {
	// History and Offset come after the last write that it has acknowledged.
	History string
	Offset  int64
	// Anew means that it took writes until this call, and Stored that the fence is then in its files.
	Anew, Stored bool
}

// Fence has a shard refuse writes. Own is the hash of the password of the caller's node.AdminUser.
func (s *Source) Fence(ctx context.Context, primary *Primary, order *node.Follow, own string) (fenced Fenced, err error) {
	server := s.Server(primary.Address)
	users, admin, err := adminOf(ctx, server)
	switch {
	case err != nil:
		return fenced, primary.Explain(err)
	case strings.Contains(admin, own):
		return fenced, ErrOwn
	case admin != "":
		return fenceDrover(ctx, server, primary, users, order)
	}
	s.onShard(ctx, primary, func(ctx context.Context, server *redis.Client, isPrimary bool) {
		anew, stored, failure := setFence(ctx, server, order)
		if isPrimary {
			fenced.Anew, fenced.Stored, err = anew, stored, failure
		}
	})
	// Both on one connection, so that they are of one server.
	pipe := server.Pipeline()
	config, info := pipe.ConfigGet(ctx, needed), pipe.Info(ctx)
	_, readErr := pipe.Exec(ctx)
	if err = cmp.Or(err, readErr); err != nil {
		return fenced, primary.Explain(err)
	}
	if present, _ := readFence(config.Val()[needed]); present != order.Fence {
		return fenced, notOurs(primary, present)
	}
	return fenced, fenced.mark(primary, info.Val())
}

// notOurs keeps two clusters from taking over from one source.
func notOurs(primary *Primary, present int) error {
	if present == 0 {
		return fmt.Errorf("%s does not keep the fence", primary.Address)
	}
	return protocol.Lasting("another cluster has fenced %s, and may have taken over from it", primary.Address)
}

func (f *Fenced) mark(primary *Primary, text string) error {
	info := node.ParseInfo(text)
	if info.Run != primary.Run || info.Replica || info.Loading {
		return fmt.Errorf("%s is restarting, or is no longer the primary", primary.Address)
	}
	f.History, f.Offset = info.History, info.Offset
	return nil
}

// adminOf returns the line of Drover's own user, which is empty on a server that Drover does not run.
func adminOf(ctx context.Context, server *redis.Client) (users []string, admin string, err error) {
	users, err = server.ACLList(ctx).Result()
	if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
		return nil, "", nil
	}
	has := func(prefix string) int {
		return slices.IndexFunc(users, func(line string) bool { return strings.HasPrefix(line, "user "+prefix) })
	}
	// A person may well have named a user for Drover, but not also one for a group's replicas.
	if at := has(node.AdminUser + " "); at >= 0 && max(has(node.ReplicationUser(node.DataGroup)+" "), has(node.ReplicationUser("shard-"))) >= 0 {
		admin = users[at]
	}
	return users, admin, err
}

func fenceDrover(ctx context.Context, server *redis.Client, primary *Primary, users []string, order *node.Follow) (fenced Fenced, err error) {
	switch present, noted := node.FenceIn(users); {
	case present != 0 && present != order.Lift && present != order.Fence:
		return fenced, notOurs(primary, present)
	case present != order.Fence:
		if err := server.ACLSetUser(ctx, node.FenceUser, "reset", "~"+strconv.Itoa(order.Fence)).Err(); err != nil {
			return fenced, primary.Explain(err)
		}
		fenced.Anew, fenced.Stored = true, true
		fallthrough
	case !noted:
		return fenced, fmt.Errorf("the agent of %s has yet to take the fence", primary.Address)
	}
	text, err := server.Info(ctx).Result()
	if err != nil {
		return fenced, primary.Explain(err)
	}
	fenced.Stored = true
	return fenced, fenced.mark(primary, text)
}

// onShard acts on the primary, and beside it on each replica that is seen to be a copy of it.
func (s *Source) onShard(ctx context.Context, primary *Primary, act func(ctx context.Context, server *redis.Client, isPrimary bool)) {
	var acting sync.WaitGroup
	for _, address := range primary.Replicas {
		acting.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
			defer cancel()
			if node.ParseInfo(s.Server(address).Info(ctx, "replication").Val()).History == primary.History {
				act(ctx, s.Server(address), false)
			}
		})
	}
	act(ctx, s.Server(primary.Address), true)
	acting.Wait()
}

func readFence(value string) (fence, before int) {
	number, _ := strconv.Atoi(value)
	if number/fenceUnit <= fenceBase {
		return 0, number % fenceUnit
	}
	return number/fenceUnit - fenceBase, number % fenceUnit
}

func setFence(ctx context.Context, server *redis.Client, order *node.Follow) (anew, stored bool, err error) {
	config, err := server.ConfigGet(ctx, "min-replicas-*").Result()
	present, before := readFence(config[needed])
	lagless := config[within] == "0" // That turns the other setting off.
	if err != nil || present != 0 && present != order.Lift && !lagless {
		return false, false, err
	}
	if lagless {
		before, err = 0, errors.Join(server.ConfigSet(ctx, needed, "0").Err(), server.ConfigSet(ctx, within, "10").Err())
	}
	if err == nil {
		err = server.ConfigSet(ctx, needed, strconv.Itoa((fenceBase+order.Fence)*fenceUnit+before)).Err()
	}
	return err == nil, err == nil && server.ConfigRewrite(ctx).Err() == nil, err
}

// Lift takes one fence off a shard, if it is there.
func (s *Source) Lift(ctx context.Context, primary *Primary, fence int) (err error) {
	server := s.Server(primary.Address)
	users, admin, err := adminOf(ctx, server)
	if present, _ := node.FenceIn(users); present == fence {
		err = server.ACLDelUser(ctx, node.FenceUser).Err()
	} else if err == nil && admin == "" {
		s.onShard(ctx, primary, func(ctx context.Context, server *redis.Client, isPrimary bool) {
			if failure := liftFence(ctx, server, fence); isPrimary {
				err = failure
			}
		})
	}
	if err != nil {
		return primary.Explain(err)
	}
	return nil
}

func liftFence(ctx context.Context, server *redis.Client, fence int) error {
	config, err := server.ConfigGet(ctx, needed).Result()
	present, before := readFence(config[needed])
	if err != nil || present != fence {
		return err
	}
	if err := server.ConfigSet(ctx, needed, strconv.Itoa(before)).Err(); err != nil {
		return err
	}
	server.ConfigRewrite(ctx) // It fails only where it failed for the fence.
	return nil
}
