package member

import (
	"context"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
)

const (
	// orderTimeout is longer than the command line's own.
	orderTimeout  = 150 * time.Second
	retryAfter    = 2 * time.Second
	rejectedAfter = 30 * time.Second
)

// passing matches the failures that say nothing against an option.
var passing = regexp.MustCompile(unanswered.String() + `|another transaction|locking failed|time ?out\b.*request|` +
	`connection failed|not connected|is down|(staging|commit) failed on|no reason|said nothing`)

// unanswered matches the failures after which glusterd is still inside the transaction.
var unanswered = regexp.MustCompile(`(?i)request timed out|no answer in time`)

// orders is the state of the one order that may be under way.
type orders struct {
	busy    bool
	failed  *brick.Failure
	retryAt time.Time
}

// administer runs the order to its end whatever becomes of the caller, since a command that is cut short may leave locks behind.
func (m *Member) administer(ctx context.Context, order brick.Order) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.orders.busy {
		return channel.NotDone("the volume is being changed")
	}
	args, err := m.checkOrder(order)
	if err != nil {
		return err
	}
	if failed := m.orders.failed; failed != nil && failed.Order.Equal(order) && time.Now().Before(m.orders.retryAt) {
		return nil
	}
	m.orders.busy = true
	go func() {
		_, err := m.gluster(context.WithoutCancel(ctx), orderTimeout, args...)
		slog.Info(order.String(), "error", err)
		if err != nil && unanswered.MatchString(err.Error()) {
			slog.Warn("restarting glusterd, which still waits for a peer, so that it links anew and its locks are freed")
			m.host.Process.Restart()
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.orders = (orders{}); err != nil {
			m.orders = orders{failed: &brick.Failure{Order: order, Cause: err.Error()}, retryAt: time.Now().Add(retryAfter)}
			if order.Action == brick.SetOptions && !passing.MatchString(err.Error()) {
				m.orders.failed.Rejected, m.orders.retryAt = true, time.Now().Add(rejectedAfter)
			}
		}
	}()
	return nil
}

// checkOrder reads again what the order rests on, and returns its command.
func (m *Member) checkOrder(order brick.Order) ([]string, error) {
	volume, err := m.store.readVolume()
	switch {
	case err != nil:
		return nil, channel.NotDone("%w", err)
	case (volume == nil) != (order.Action == brick.Create), volume != nil && volume.Version != order.Version:
		return nil, channel.NotDone("the volume has changed since this was planned")
	case order.Action == brick.ReplaceBrick && len(order.Bricks) != 2:
		return nil, channel.NotDone("it takes the old brick and the new")
	case order.NeedsMark && order.Action == brick.ReplaceBrick:
		heals, err := m.heals(volume)
		if err != nil || !slices.Contains(heals.Marked, volume.IndexOf(order.Bricks[0].Host)) {
			return nil, channel.NotDone("%s is not marked as lacking every file", order.Bricks[0].Host)
		}
	}
	return commandOf(order, m.store.volume)
}

// commandOf forces bricks on Gluster, which otherwise refuses a folder on the same file system as /.
func commandOf(order brick.Order, volume string) ([]string, error) {
	var bricks, options []string
	for _, listed := range order.Bricks {
		bricks = append(bricks, listed.String())
	}
	names := slices.Sorted(maps.Keys(order.Options))
	for _, name := range names {
		options = append(options, name, order.Options[name])
	}
	command := func(verb string, rest []string, last ...string) ([]string, error) {
		return slices.Concat([]string{"volume", verb, volume}, rest, last), nil
	}
	switch order.Action {
	case brick.Create:
		return command("create", append([]string{"replica", strconv.Itoa(brick.Copies)}, bricks...), "force")
	case brick.Start:
		return command("start", nil, "force")
	case brick.EnableQuota:
		return command("quota", nil, "enable")
	case brick.SetOptions:
		return command("set", options)
	case brick.ResetOption:
		if len(names) == 1 {
			return command("reset", names)
		}
	case brick.AddBricks:
		return command("add-brick", bricks, "force")
	case brick.ReplaceBrick:
		return command("replace-brick", bricks, "commit", "force")
	case brick.StartRebalance:
		return command("rebalance", nil, "start")
	case brick.StopRebalance:
		return command("rebalance", nil, "stop")
	}
	return nil, channel.NotDone("this agent cannot do %s", order)
}
