// Package gossip keeps an agent's roster on its volume, and in step with its peers'.
package gossip

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
)

const (
	greetInterval = time.Second
	greetTimeout  = time.Second
	silentAfter   = 3 * greetInterval
)

// Keeper holds the roster.
type Keeper struct {
	note    agent.Note[node.Roster]
	peers   *channel.Client
	changed func()
	news    agent.Bell

	mu      sync.Mutex
	roster  node.Roster
	heardAt map[string]time.Time
}

// Open reads the roster from the volume. Changed is called after each change, with no lock held.
func Open(host agent.Host, changed func()) (*Keeper, error) {
	k := &Keeper{
		note: agent.NoteOn[node.Roster](host, "roster"), peers: host.Peers, changed: changed,
		news: agent.NewBell(), heardAt: map[string]time.Time{},
	}
	err := k.note.ReadInto(&k.roster)
	k.roster.Self.IP = host.IP
	return k, err
}

// Roster returns a copy.
func (k *Keeper) Roster() node.Roster {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current()
}

func (k *Keeper) current() node.Roster {
	roster := k.roster.Clone()
	for i := range roster.Peers {
		roster.Peers[i].Silent = time.Since(k.heardAt[roster.Peers[i].ID]) > silentAfter
	}
	return roster
}

// Change edits the roster. Nobody hears of the result before it is on the disk.
func (k *Keeper) Change(edit func(*node.Roster)) error {
	changed, err := k.change(edit)
	if changed {
		k.changed()
	}
	return err
}

func (k *Keeper) change(edit func(*node.Roster)) (changed bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	next := k.current()
	edit(&next)
	for i := range next.Peers {
		next.Peers[i].Silent = false
	}
	before := k.roster
	if next.Self == before.Self && slices.Equal(next.Peers, before.Peers) {
		return false, nil
	}
	// A full disk must not keep a member from stepping down, since it starts closed whatever the note says.
	if err := k.note.Write(next); err != nil && (next.Leads() && next.Self.Primary != before.Self.Primary || next.Self.ID != before.Self.ID) {
		return false, err
	}
	if k.roster = next; next.Self != before.Self {
		k.news.Ring()
	}
	return true, nil
}

// Register adds the verb Greet.
func (k *Keeper) Register(server *channel.Server) {
	channel.Handle(server, node.Greet, func(_ context.Context, greeting node.Greeting) (node.Greeting, error) {
		if k.Roster().Self.ID == "" {
			return node.Greeting{}, channel.NotDone("this member has not started yet")
		}
		k.hear(greeting)
		roster := k.Roster()
		return roster.Greeting(), nil
	})
}

func (k *Keeper) hear(greeting node.Greeting) {
	err := k.Change(func(roster *node.Roster) {
		k.heardAt[greeting.From.ID] = time.Now()
		roster.Hear(greeting)
	})
	if err != nil {
		slog.Warn("cannot note what a peer says", "error", err)
	}
}

// Amend does an amendment.
func (k *Keeper) Amend(ctx context.Context, change *node.Amendment, holdsKeys bool) error {
	var refusal string
	if err := k.Change(func(roster *node.Roster) { refusal = roster.Amend(change, holdsKeys) }); err != nil {
		return err
	}
	if refusal != "" {
		return channel.NotDone("%s", refusal)
	}
	k.Greet(ctx, change.Meet...)
	return nil
}

// Greet swaps greetings with the agents at these IPs, as far as they answer.
func (k *Keeper) Greet(ctx context.Context, ips ...string) {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	var greeting sync.WaitGroup
	for _, ip := range ips {
		greeting.Go(func() {
			roster := k.Roster()
			if answer, err := channel.Call(ctx, k.peers, ip, node.Greet, roster.Greeting()); err == nil {
				k.hear(answer)
			}
		})
	}
	greeting.Wait()
}

// Run tells all peers at once when this agent's card changes, and otherwise those that have not called lately.
func (k *Keeper) Run(ctx context.Context) {
	var greeting sync.WaitGroup
	defer greeting.Wait()
	for news := true; ctx.Err() == nil; {
		var due []string
		k.mu.Lock()
		for _, peer := range k.roster.Peers {
			if news || time.Since(k.heardAt[peer.ID]) > greetInterval/2 {
				due = append(due, peer.IP)
			}
		}
		k.mu.Unlock()
		greeting.Go(func() { k.Greet(ctx, due...) }) // A dead peer must not hold up the next news.
		select {
		case <-ctx.Done():
		case <-k.news:
			news = true
		case <-time.After(greetInterval):
			news = false
		}
	}
}
