package member

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

const (
	greetInterval = time.Second
	// operatorAway is how long the operator has not called before the agent turns to DNS.
	operatorAway = 5 * time.Second
)

// directory keeps the file from which Java resolves names, in place of DNS. Cluster DNS may hold on to
// an old IP, or to "no such name", for half a minute, and an ensemble would have no quorum for that long.
type directory struct {
	member *Member

	note agent.Note[peer.Addresses]

	mu        sync.Mutex
	addresses peer.Addresses
	settings  peer.Settings
	calledAt  time.Time
}

func newDirectory(m *Member) *directory {
	d := &directory{member: m, note: agent.NoteOn[peer.Addresses](m.host, "addresses"), addresses: peer.Addresses{}, calledAt: time.Now()}
	// A note torn by a power cut only means that the peers must be looked up.
	if noted, _ := d.note.Read(); noted != nil {
		maps.Copy(d.addresses, *noted)
	}
	d.addresses[m.id] = m.host.IP
	return d
}

// hostName is a server's name in the membership. It is that of the member's Service, so it also
// works for clients that take their servers from /zookeeper/config.
func hostName(pod string, settings peer.Settings) string {
	return pod + "." + settings.Namespace + ".svc"
}

func (d *directory) all() peer.Addresses {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.addresses)
}

func (d *directory) operatorCalled() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calledAt = time.Now()
}

func (d *directory) learn(_ context.Context, news peer.Addresses) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := maps.Clone(d.addresses)
	for id, ip := range news {
		if _, err := netip.ParseAddr(ip); err != nil {
			return channel.NotDone("%w", err)
		}
		if id != d.member.id {
			next[id] = ip
		}
	}
	if maps.Equal(next, d.addresses) {
		return nil
	}
	if err := d.write(next); err != nil {
		return err
	}
	d.addresses = next
	_ = d.note.Jot(next) // A full disk must not keep peers apart.
	return nil
}

func (d *directory) publish(settings peer.Settings) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settings = settings
	return d.write(d.addresses)
}

// write needs mu.
func (d *directory) write(addresses peer.Addresses) error {
	var hosts strings.Builder
	hosts.WriteString("127.0.0.1 localhost\n")
	for _, id := range slices.Sorted(maps.Keys(addresses)) {
		pod := d.member.podName(id)
		fmt.Fprintln(&hosts, addresses[id], hostName(pod, d.settings), pod)
	}
	return vfs.ReplaceFile(filepath.Join(d.member.host.RunDir, hostsFile), []byte(hosts.String()), false)
}

// keep tells each peer where this member is now, which is all that it takes for a pod to rejoin with no operator.
func (d *directory) keep(ctx context.Context) {
	for greeted := map[peer.ID]bool{d.member.id: true}; ctx.Err() == nil; {
		committed, _ := d.member.disk.committed()
		ids, cutOff := slices.Concat(committed.Voters, committed.Observers), d.member.Ready() != nil
		reached := make([]bool, len(ids))
		var greeting sync.WaitGroup
		for i, id := range ids {
			if reached[i] = greeted[id]; id != d.member.id && (cutOff || !greeted[id]) {
				greeting.Go(func() { reached[i] = d.greet(ctx, id) })
			}
		}
		greeting.Wait()
		for i, id := range ids {
			greeted[id] = reached[i]
		}
		agent.Pause(ctx, greetInterval)
	}
}

func (d *directory) greet(ctx context.Context, id peer.ID) (reached bool) {
	d.mu.Lock()
	ip, subdomain, alone := d.addresses[id], d.settings.Subdomain, time.Since(d.calledAt) > operatorAway
	d.mu.Unlock()
	if reached = ip != "" && d.greetAt(ctx, id, ip); reached || !alone || subdomain == "" {
		return reached
	}
	lookUp, cancel := context.WithTimeout(ctx, 2*greetInterval)
	defer cancel()
	found := d.member.host.LookUp(lookUp, d.member.podName(id)+"."+subdomain)
	return slices.ContainsFunc(found, func(ip string) bool { return d.greetAt(ctx, id, ip) })
}

// greetAt takes the peer's word for who it is, since pods of one ensemble can swap IPs too.
func (d *directory) greetAt(ctx context.Context, id peer.ID, ip string) bool {
	ctx, cancel := context.WithTimeout(ctx, greetInterval)
	defer cancel()
	answered, err := channel.Call(ctx, d.member.host.Peers, ip, peer.Greet, peer.Addresses{d.member.id: d.member.host.IP})
	return err == nil && d.learn(ctx, peer.Addresses{answered: ip}) == nil && answered == id
}

func (d *directory) answerGreeting(ctx context.Context, caller peer.Addresses) (peer.ID, error) {
	return d.member.id, d.learn(ctx, caller)
}
