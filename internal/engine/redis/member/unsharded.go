package member

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/gossip"
	"drover.dev/drover/internal/engine/redis/node"
)

// operatorAway is how long after its last call the operator is taken to be down.
const operatorAway = 5 * time.Second

// unsharded is the topology of a Redis. The agents keep it, and each tells its server whom to follow.
type unsharded struct {
	*Member
	keeper *gossip.Keeper
	relay  relay
}

func newUnsharded(m *Member) (_ topology, err error) {
	u := &unsharded{Member: m}
	u.keeper, err = gossip.Open(m.host, u.noteRoster)
	u.relay.led = u.roster().Self.ID != "" && u.roster().Leads()
	return u, err
}

func (u *unsharded) noteRoster() {
	u.update(func() {
		before := u.view.Self()
		if u.view, _ = u.saved(); u.view.Self().Follows == before.Follows || u.view.Self().Follows == "" {
			return
		}
		// A new primary takes writes before it first polls.
		if u.heardAt = u.clock(); u.run != nil {
			u.run.gate.LeaseEnd, u.run.closedAt = 0, u.clock()
		}
	})
	u.wake.Ring()
}

func (u *unsharded) register(server *channel.Server) {
	u.keeper.Register(server)
	channel.HandleAction(server, node.Amend, u.amend)
	channel.HandleAction(server, node.Rerouted, u.rerouted)
}

func (u *unsharded) keep(ctx context.Context) { u.keeper.Run(ctx) }

func (u *unsharded) amend(ctx context.Context, change node.Amendment) error {
	if change.Lead == 0 && change.Join == "" {
		return u.keeper.Amend(ctx, &change, false)
	}
	u.acting.Lock()
	defer u.acting.Unlock()
	seen, err := u.look(ctx, false)
	if err != nil || seen.info.Loading {
		return channel.NotDone("the server is not up")
	}
	if err := u.keeper.Amend(ctx, &change, seen.info.Keys > 0); err != nil {
		return err
	}
	return u.enforce(ctx)
}

func (u *unsharded) prepare(ctx context.Context, anew bool) error {
	return errors.Join(u.endRelay(ctx, nil), u.introduce(anew))
}

func (u *unsharded) introduce(anew bool) error {
	return u.keeper.Change(func(roster *node.Roster) {
		if anew || roster.Self.ID == "" {
			*roster = node.Roster{Self: node.Card{ID: rand.Text(), IP: u.host.IP}}
		}
	})
}

// The roster is a note, which has a twin.
func (*unsharded) tend(context.Context) {}
func (*unsharded) recover() error       { return nil }

func (u *unsharded) abandon(string) error { return u.introduce(true) }

// forgetOriginal keeps only who leads, at an address where nothing listens.
func (u *unsharded) forgetOriginal() error {
	return u.keeper.Change(func(roster *node.Roster) {
		roster.Self.Announce, roster.Peers = node.Announce{}, slices.DeleteFunc(roster.Peers, func(card node.Card) bool { return !node.IsStandIn(card.ID) })
		if primary := roster.Self.Primary; primary.ID != "" && !roster.Leads() && !node.IsStandIn(primary.ID) {
			roster.Peers = []node.Card{{ID: primary.ID, IP: nowhere.Host, Announce: nowhere, Primary: primary, Joined: true}}
		}
	})
}

func (u *unsharded) lines() [][]string {
	// Until the first enforce, Sentinel may only listen.
	lines := [][]string{access.OwnUser(u.host.Key, node.SentinelUser, sentinelRules(&u.stored.Get().Settings, false, false, false)...)}
	if roster := u.roster(); roster.Self.Follows() != "" {
		primary := roster.Find(roster.Self.Follows()).Address()
		lines = append(lines, []string{"replicaof", primary.Host, strconv.Itoa(primary.Port)})
	}
	for name, value := range u.identifying(&u.stored.Get().Settings, false) {
		lines = append(lines, []string{name, value})
	}
	return lines
}

// identifying returns the settings by which the primary and Sentinels know this replica.
func (u *unsharded) identifying(settings *node.Settings, fit bool) map[string]string {
	address, priority := cmp.Or(settings.Announce, node.Announce{Host: u.host.IP, Port: node.Port}), "0"
	if fit {
		priority = "100"
	}
	return map[string]string{"replica-announce-ip": address.Host, "replica-announce-port": strconv.Itoa(address.Port), "replica-priority": priority}
}

func (u *unsharded) roster() *node.Roster { return new(u.keeper.Roster()) }

func (u *unsharded) saved() (node.View, error) { return u.roster().View(), nil }

func (u *unsharded) current(context.Context) (node.View, error) { return u.saved() }

func (u *unsharded) inquire(context.Context, redis.Pipeliner, bool) func() (state, nodes string) {
	return func() (string, string) {
		if u.roster().Self.Primary.ID == "" {
			return "", ""
		}
		return "cluster_state:ok\r\n", ""
	}
}

func (u *unsharded) promote(ctx context.Context) error {
	if err := u.keeper.Change(func(roster *node.Roster) { roster.Lead(0) }); err != nil {
		return err
	}
	return u.enforce(ctx)
}

func (u *unsharded) takeOver(ctx context.Context, order node.Amendment) error {
	return u.amend(ctx, order)
}

func (u *unsharded) stepDown(ctx context.Context, heir *node.Entry) error {
	u.keeper.Greet(ctx, heir.IP)
	return u.enforce(ctx)
}

// yieldTo needs no fence and no election, since this server is closed, and stays so while the heir is ahead of it.
func (u *unsharded) yieldTo(ctx context.Context, heir *node.Entry) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	self := u.roster().Self // The heir refuses if it has come to follow another.
	err := channel.Tell(ctx, u.host.Peers, heir.IP, node.Amend, node.Amendment{ID: heir.ID, Follows: self.ID, Lead: self.Primary.Epoch + 1})
	slog.Info("yielding to a replica that may be ahead", "ip", heir.IP, "error", err)
}

func (*unsharded) mend(context.Context, *node.Info) {}

// clientsFollow needs the operator, which points the Service, unless there are Sentinels to ask.
func (u *unsharded) clientsFollow() bool {
	return u.stored.Get().Settings.Sentinels > 0 || u.clock()-u.reportedAt < operatorAway
}
