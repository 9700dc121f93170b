package redissim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/slots"
	"drover.dev/drover/internal/engine/redis/step"
	"drover.dev/drover/internal/proof"
)

// rig is three servers of one shard's credentials, which start empty and know nobody.
type rig interface {
	Server(ctx context.Context, peer step.Peer) (step.Server, error)
	peers() [3]step.Peer
	// write sets one of the ledger's keys on a server, and follows no redirect.
	write(on step.Peer, key int) error
	// stop kills a server for good.
	stop(peer step.Peer)
	// pause lets a moment pass, and reports whether there is still time to wait.
	pause() bool
}

// contract is what the model and the real servers must agree on. Each part goes on from the one before.
type contract struct {
	*testing.T
	rig
	ctx     context.Context
	a, b, c step.Peer
}

var (
	lowerHalf, upperHalf = slots.All().Cut(slots.Count / 2)
	// movedSlot holds the first key, and is a's at first.
	movedSlot = slots.Of(slotOf(0))
)

func checkContract(t *testing.T, servers rig) {
	peers := servers.peers()
	c := contract{t, servers, t.Context(), peers[0], peers[1], peers[2]}
	c.form()
	c.replicate()
	c.moveByHand()
	c.moveByStep()
	c.takeOver()
	c.forget()
}

func (c contract) form() {
	c.that("a new server is alone, with no epoch", len(c.view(c.a)) == 1 && c.view(c.a).Self().Epoch == 0)
	c.refused("a write before there are slots", c.write(c.a, 0))
	_, err := c.Server(c.ctx, step.Peer{IP: c.a.IP, ID: c.b.ID})
	c.refused("a connection to another node than was meant", err)

	c.done(step.Assign{Peer: c.a, Slots: lowerHalf, Epoch: 1}.Run(c.ctx, c.Server))
	c.done(step.Assign{Peer: c.b, Slots: upperHalf, Epoch: 2}.Run(c.ctx, c.Server))
	c.refused("a second first epoch", c.on(c.a).SetEpoch(c.ctx, 5))
	c.done(step.Meet{Peer: c.a, Others: []step.Peer{c.b, c.c}}.Run(c.ctx, c.Server))
	for _, viewer := range c.peers() {
		c.soon("gossip tells each server of all others, and of their slots", func() bool {
			return c.entry(viewer, c.a).Slots.Equal(lowerHalf) && c.entry(viewer, c.b).Slots.Equal(upperHalf) && c.view(viewer).Find(c.c.ID) != nil
		})
	}
	c.refused("slots that have an owner", c.on(c.c).AddSlots(c.ctx, movedSlot))
	c.soon("both primaries take writes", func() bool { return c.write(c.a, 0) == nil && c.write(c.b, keyCount-1) == nil })
	c.done(c.write(c.a, 1))
	c.refused("a write to another's slot", c.write(c.b, 0))
}

func (c contract) replicate() {
	c.refused("REPLICATE on a primary with slots", c.on(c.b).Replicate(c.ctx, c.a.ID))
	c.refused("TAKEOVER on a primary", c.on(c.c).TakeOver(c.ctx))
	c.done(step.Replicate{Peer: c.c, Primary: c.a, Proof: proof.Served(c.c.Name, proof.Part{c.a.Name})}.Run(c.ctx, c.Server))
	c.soon("the replica has the keys and the history", func() bool {
		replica, primary := c.info(c.c), c.info(c.a)
		return replica.LinkUp && replica.Keys == 2 && replica.History == primary.History && len(primary.Links) == 1
	})
	c.that("both ends name the other's IP", c.info(c.c).PrimaryIP == c.a.IP && c.info(c.a).Links[0].IP == c.c.IP)
	c.soon("b learns of the replica", func() bool { return c.entry(c.b, c.c).Follows == c.a.ID })
	c.refused("a write to a replica", c.write(c.c, 0))
	c.refused("forgetting one's primary", c.on(c.c).Forget(c.ctx, c.a.ID))
	c.refused("opening a slot on a replica", c.on(c.c).Mark(c.ctx, movedSlot, step.Importing, c.b.ID))
}

func (c contract) moveByHand() {
	source, target := c.on(c.a), c.on(c.b)
	c.refused("importing one's own slot", source.Mark(c.ctx, movedSlot, step.Importing, c.b.ID))
	c.refused("migrating another's slot", target.Mark(c.ctx, movedSlot, step.Migrating, c.a.ID))
	c.refused("keys that the target does not expect", source.Migrate(c.ctx, movedSlot, c.b))
	c.done(target.Mark(c.ctx, movedSlot, step.Importing, c.a.ID))
	c.done(source.Mark(c.ctx, movedSlot, step.Migrating, c.b.ID))
	c.that("each end shows its marker", c.view(c.a).Self().Migrating[slotOf(0)] == c.b.ID && c.view(c.b).Self().Importing[slotOf(0)] == c.a.ID)
	c.done(c.write(c.a, 0))
	c.refused("giving away a slot with keys", source.SetOwner(c.ctx, movedSlot, c.b.ID))

	c.done(source.Migrate(c.ctx, movedSlot, c.b))
	counts, err := target.CountKeys(c.ctx, lowerHalf)
	c.done(err)
	c.that("the target holds the key, and the source does not", len(counts) == 1 && counts[slotOf(0)] == 1 && c.info(c.a).Keys == 1)
	c.refused("a write to a key that has left", c.write(c.a, 0))
	c.done(target.SetOwner(c.ctx, movedSlot, c.b.ID))
	c.soon("the target's claim wins", func() bool { return c.entry(c.a, c.b).Slots.Has(slotOf(0)) })
	c.done(source.SetOwner(c.ctx, movedSlot, c.b.ID))
	from, to := c.view(c.a).Self(), c.view(c.b).Self()
	c.that("the slot is closed", !from.Open() && !to.Open() && to.Epoch > from.Epoch)
}

func (c contract) moveByStep() {
	last := slots.Of(slotOf(keyCount - 1))
	c.soon("the step moves a slot", func() bool { return step.Move{From: c.b, To: c.a, Slots: last}.Run(c.ctx, c.Server) == nil })
	c.done(c.write(c.a, keyCount-1))
	c.soon("the replica follows both moves", func() bool {
		return c.info(c.c).Keys == 2 && c.entry(c.c, c.a).Slots.Equal(c.view(c.a).Self().Slots)
	})
}

func (c contract) takeOver() {
	c.soon("the replica has every write", func() bool { return c.info(c.c).Offset == c.info(c.a).Offset })
	before, history := c.view(c.a).Self(), c.info(c.a).History
	c.done(step.TakeOver{Peer: c.c, Follows: c.a.ID}.Run(c.ctx, c.Server))
	now := c.view(c.c).Self()
	c.that("the replica leads, with a higher epoch", now.Follows == "" && now.Slots.Equal(before.Slots) && now.Epoch > before.Epoch)
	c.that("it begins a new history", c.info(c.c).History != history)
	c.soon("the former primary follows it", func() bool { return c.view(c.a).Self().Follows == c.c.ID && c.info(c.a).LinkUp })
}

func (c contract) forget() {
	c.stop(c.c)
	c.soon("the dead primary is suspected", func() bool { return c.entry(c.a, c.c).Failing && c.entry(c.b, c.c).Failing })
	c.that("its ping is outstanding", c.entry(c.b, c.c).PingSent != 0 && c.entry(c.b, c.c).Unlinked)
	c.soon("one primary of two is no majority", func() bool { return !c.info(c.b).ClusterOK })
	c.that("so nobody is elected", c.view(c.a).Self().Follows == c.c.ID)
	c.done(step.TakeOver{Peer: c.a, Follows: c.c.ID}.Run(c.ctx, c.Server))
	c.soon("writes resume", func() bool { return c.write(c.a, 1) == nil && c.write(c.b, 0) == nil })
	for range 2 {
		c.done(step.Forget{Peer: c.b, IDs: []string{c.c.ID}}.Run(c.ctx, c.Server))
	}
	c.that("it is forgotten", c.view(c.b).Find(c.c.ID) == nil)
}

func (c contract) on(peer step.Peer) step.Server {
	c.Helper()
	server, err := c.Server(c.ctx, peer)
	c.done(err)
	c.Cleanup(server.Close)
	return server
}

func (c contract) view(of step.Peer) node.View {
	c.Helper()
	view, err := c.on(of).View(c.ctx)
	c.done(err)
	return view
}

// entry is zero for a node that the viewer does not know.
func (c contract) entry(viewer, subject step.Peer) node.Entry {
	if entry := c.view(viewer).Find(subject.ID); entry != nil {
		return *entry
	}
	return node.Entry{}
}

func (c contract) info(of step.Peer) node.Info {
	c.Helper()
	info, err := c.on(of).Info(c.ctx)
	c.done(err)
	return info
}

func (c contract) done(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c contract) that(claim string, holds bool) {
	c.Helper()
	if !holds {
		c.Fatalf("it is not true that %s", claim)
	}
}

func (c contract) refused(what string, err error) {
	c.Helper()
	if err == nil {
		c.Fatalf("the server did not refuse %s", what)
	}
}

func (c contract) soon(claim string, holds func() bool) {
	c.Helper()
	for !holds() {
		if !c.pause() {
			c.Fatalf("it never became true that %s", claim)
		}
	}
}

var contractKey = channel.Key("contract")

// contractConfig has the agent's settings where they bear on the contract.
func contractConfig(dir, ip string, port, busPort int) string {
	password := contractKey.Password(node.AdminUser)
	return fmt.Sprintf(`dir %[1]q
bind %[2]s
bind-source-addr %[2]s
cluster-announce-ip %[2]s
replica-announce-ip %[2]s
port %[3]d
cluster-port %[4]d
user %[5]s on #%[6]x ~* &* +@all
masteruser %[5]s
masterauth %[7]s
cluster-node-timeout %[8]d
cluster-enabled yes
cluster-allow-replica-migration no
cluster-require-full-coverage no
repl-diskless-sync-delay 0
protected-mode no
appendonly yes
`, dir, ip, port, busPort, node.AdminUser, sha256.Sum256([]byte(password)), password, nodeTimeout.Milliseconds())
}
