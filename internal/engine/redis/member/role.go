package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// redialAfter is how long a replica may try one connection. The server itself waits a minute for an address that drops packets.
const redialAfter = 3 * time.Second

// nowhere is an address at which nothing listens.
var nowhere = node.Announce{Host: "127.0.0.1", Port: 1}

// role is what one run of an unsharded server has been told. Member.acting guards it.
type role struct {
	// following is zero for a primary. It holds since toldAt, before which a look shows the role before.
	following node.Announce
	toldAt    time.Duration
	known     bool
	// strayedAt, linkedAt and ownedAt are when it was last seen as told, in touch with its primary, and named by Sentinels.
	strayedAt, linkedAt, ownedAt time.Duration
	sentinelRules                []string
	// rebound means that the server's bind has been changed, and refusals counts the writes that it has refused as a replica.
	rebound  bool
	refusals int64
}

// sentinelRules lets Sentinel watch. It takes a server that refuses PING for down, and can promote only one that takes REPLICAOF.
func sentinelRules(settings *node.Settings, alive, electable, paused bool) []string {
	rules := []string{"-@all", "resetchannels"}
	if settings.Announce.Host == "" {
		return rules
	}
	rules = append(rules, "&__sentinel__:hello", "+info", "+role", "+subscribe", "+multi", "+exec", "+client|setname", "+script|kill")
	if !paused { // A hello would wait like a write, and all pings behind it.
		rules = append(rules, "+publish")
	}
	if alive {
		rules = append(rules, "+ping")
	}
	if electable {
		rules = append(rules, "+slaveof", "+replicaof", "+failover", "+config|rewrite", "+client|kill")
	}
	return rules
}

func (u *unsharded) align(ctx context.Context, run *run, now *outlook) (map[string]string, error) {
	promoted := run.role.following.Host != "" && now.lookedAt > run.role.toldAt && !now.info.Replica && now.settings.Sentinels > 0 && now.self.Fit()
	if err := u.keeper.Change(func(roster *node.Roster) { u.revise(roster, &run.role, now, promoted) }); err != nil {
		return nil, err
	}
	roster := u.roster()
	// A primary that has lost its data must look dead, or Sentinel would keep it. One that its replicas still hear must not be replaced.
	alive := roster.Self.Follows() != "" || roster.Leads() && now.trusted
	electable := now.settings.Sentinels > 0 && now.self.Fit() && !now.hearsPrimary && !roster.Leads()
	rules := sentinelRules(&now.settings, alive, electable, now.holds)
	if !slices.Equal(rules, run.role.sentinelRules) {
		if err := u.server.ACLSetUser(ctx, node.SentinelUser, rules...).Err(); err != nil {
			return nil, err
		}
		run.role.sentinelRules = rules
	}
	u.update(func() { run.electable, run.promoted = electable, promoted && !roster.Leads() })

	wanted := u.identifying(&now.settings, now.self.Fit())
	const host, port = "replica-announce-ip", "replica-announce-port"
	moved := run.applied[host] != "" && (run.applied[host] != wanted[host] || run.applied[port] != wanted[port])
	if err := u.set(ctx, run, wanted); err != nil || now.info.Loading {
		return wanted, err
	}
	if moved { // The primary learns the address only as a replica connects.
		u.server.ClientKillByFilter(ctx, "TYPE", "master")
	}
	// Clients must find the relay when they are dropped, and a primary when it ends.
	if !u.relayDue(roster) {
		return wanted, errors.Join(u.assume(ctx, &run.role, roster, now), u.endRelay(ctx, run))
	}
	begun := u.relay.hangUp == nil
	err := u.beginRelay(ctx, run)
	if begun && err == nil {
		u.dropClients(ctx, now)
	}
	return wanted, errors.Join(err, u.assume(ctx, &run.role, roster, now))
}

// revise is where Sentinel's decisions enter the roster.
func (u *unsharded) revise(roster *node.Roster, told *role, now *outlook, promoted bool) {
	roster.Announce(now.settings.Announce)
	if promoted && roster.BeginElectedTerm() {
		slog.Info("Sentinel has made this member primary")
	}
	if !roster.Disowned() || !now.trusted {
		told.ownedAt = u.clock()
	} else if u.clock()-told.ownedAt > node.ReassertTime {
		slog.Warn("Sentinels name a primary that has not taken over; going on as primary")
		roster.Lead(0)
	}
}

// assume gives the server the role that the roster has for it.
func (u *unsharded) assume(ctx context.Context, told *role, roster *node.Roster, now *outlook) error {
	var wanted node.Announce
	primary, info := roster.Find(roster.Self.Follows()), &now.info
	if primary != nil {
		wanted = primary.Address()
	}
	seen := node.Announce{Host: info.PrimaryIP, Port: info.PrimaryPort}
	if !told.known {
		told.known, told.following, told.linkedAt = true, seen, u.clock()
	}
	if seen == told.following || now.lookedAt <= told.toldAt {
		told.strayedAt = u.clock()
	}
	if info.LinkUp || info.Syncing || primary == nil || primary.Silent || seen != wanted {
		told.linkedAt = u.clock()
	}
	var patience time.Duration
	if primary != nil && now.settings.Sentinels > 0 {
		patience = node.StrayTime
	}

	var err error
	switch strayed := seen != told.following && now.lookedAt > told.toldAt && u.clock()-told.strayedAt >= patience; {
	case wanted != told.following || strayed:
		slog.Info("changing the server's role", "primary", wanted.Host)
		err = u.follow(ctx, told, wanted)
		if err == nil && primary != nil && (u.relay.led || !info.Replica) && u.relay.hangUp == nil {
			u.dropClients(ctx, now)
		}
	case u.clock()-told.linkedAt > redialAfter:
		// The server ignores an order to follow whom it follows already.
		if err = u.follow(ctx, told, nowhere); err == nil {
			err = u.follow(ctx, told, wanted)
		}
	case u.relay.led && info.RefusedWrites > told.refusals:
		u.dropClients(ctx, now) // These came through the Service before it had moved.
	}
	told.refusals = info.RefusedWrites
	return err
}

func (u *unsharded) follow(ctx context.Context, told *role, primary node.Announce) error {
	host, port := "NO", "ONE"
	if primary.Host != "" {
		host, port = primary.Host, strconv.Itoa(primary.Port)
	}
	if err := u.server.Do(ctx, "REPLICAOF", host, port).Err(); err != nil {
		return fmt.Errorf("change the server's role: %w", err)
	}
	told.following, told.toldAt, told.strayedAt, told.linkedAt = primary, u.clock(), u.clock(), u.clock()
	u.update(func() { u.stirredAt = u.clock() })
	return nil
}

// dropClients makes them look for the primary again, which most do only when they connect.
func (u *unsharded) dropClients(ctx context.Context, now *outlook) {
	for _, user := range append(slices.Collect(maps.Keys(now.settings.Logins)), logins.DefaultUser) {
		u.server.ClientKillByFilter(ctx, "USER", user)
	}
}
