package sentinel

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/access"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/tlsstage"
	"drover.dev/drover/internal/vfs"
)

// clientRules let clients find the primary and hear of a new one. SENTINEL FAILOVER is not among them, since it loses writes.
var clientRules = strings.Fields(`-@all &* +auth +hello +ping +info +role +command +client|setname +client|getname +client|id
	+subscribe +psubscribe +unsubscribe +punsubscribe +sentinel|get-master-addr-by-name +sentinel|master +sentinel|masters
	+sentinel|replicas +sentinel|slaves +sentinel|sentinels +sentinel|myid +sentinel|ckquorum`)

// laterRules name commands that older servers lack, and would refuse a rule for.
func laterRules(server *node.Info) (rules []string) {
	if server.AtLeast(7, 2) {
		rules = append(rules, "+client|setinfo")
	}
	if server.Valkey && server.AtLeast(8, 0) {
		rules = append(rules, "+sentinel|get-primary-addr-by-name", "+sentinel|primary", "+sentinel|primaries")
	}
	return rules
}

// launch is what a Sentinel cannot change while it runs. It has no CONFIG command, and so cannot reload a certificate.
type launch struct {
	tls       tlsstage.Stage
	identity  *pki.Identity
	announce  node.Announce
	sentinels int
	timeout   time.Duration
}

// nextLaunch needs mu.
func (m *Member) nextLaunch() launch {
	settings := m.settings.Get()
	next := launch{tls: tlsstage.Off, announce: settings.Announce, sentinels: settings.Sentinels, timeout: node.ElectionTimeout(settings.Lease())}
	if settings.Stage().TakesTLS() {
		next.tls, next.identity = settings.Stage(), m.identity.Get()
	}
	return next
}

// tlsStage is the one that the Sentinel's agent has been told.
func (m *Member) tlsStage() tlsstage.Stage {
	return cmp.Or(m.settings.Get(), &node.Settings{}).Stage()
}

// introduce fills in this agent's card. Its ID follows from its name, so that a Sentinel which has lost its volume is no stranger.
func (m *Member) introduce(roster *node.Roster) {
	const idLength = 40

	roster.Self.ID, roster.Self.Sentinel = logins.Hash([]byte(m.host.ClusterID + m.host.Name))[:idLength], m.host.Ordinal()+1
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.settings.Get() != nil {
		roster.Announce(m.settings.Get().Announce)
	}
}

// Command waits until there is a primary to watch.
func (m *Member) Command(ctx context.Context) (none agent.Command, err error) {
	roster := m.keeper.Roster()
	for ; !m.canWatch(&roster); roster = m.keeper.Roster() {
		if !agent.Pause(ctx, eagerInterval) {
			return none, ctx.Err()
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	lines, err := access.Listener{Port: node.SentinelPort, InnerPort: node.SentinelInnerPort, Identity: m.identity.Get(), Dir: m.host.RunDir}.Lines(m.tlsStage())
	if err != nil {
		return none, err
	}
	// A Sentinel insists on a file that it can rewrite. This one holds a password, and so is not on the volume.
	path := filepath.Join(m.host.RunDir, "sentinel.conf")
	if err := vfs.ReplaceFile(path, []byte(access.Spell(slices.Concat(lines, m.lines(&roster)))), false); err != nil {
		return none, err
	}
	if err := m.splitter.Enter(m.tlsStage()); err != nil {
		return none, err
	}
	m.run = &run{launch: m.nextLaunch(), silence: agent.ErrStarting, agreedAt: time.Now()}
	m.host.Process.Answered()
	return agent.Command{Path: m.binary, Args: []string{path, "--sentinel"}}, nil
}

func (m *Member) canWatch(roster *node.Roster) bool {
	settings := m.settings.Get()
	return settings != nil && settings.Announce.Host != "" && roster.Watch(settings.Sentinels).Primary.Host != ""
}

// lines needs mu.
func (m *Member) lines(roster *node.Roster) [][]string {
	settings, password := m.settings.Get(), m.host.Key.Password(node.SentinelUser)
	watch, name, epoch := roster.Watch(settings.Sentinels), settings.Name, strconv.FormatUint(roster.Self.Primary.Epoch, 10)
	lines := [][]string{
		{"dir", m.host.RunDir}, {"unixsocket", m.socket()}, {"protected-mode", "no"},
		access.OwnUser(m.host.Key, node.AdminUser, access.Everything...), access.OwnUser(m.host.Key, node.SentinelUser, access.Everything...),
		slices.Concat([]string{"user", logins.DefaultUser}, access.Passwords(settings.Logins[logins.DefaultUser]), clientRules),
	}
	add := func(words ...string) { lines = append(lines, append([]string{"sentinel"}, words...)) }
	// A load balancer's address may be a name.
	add("resolve-hostnames", "yes")
	add("announce-hostnames", "yes")
	add("announce-ip", settings.Announce.Host)
	add("announce-port", strconv.Itoa(settings.Announce.Port))
	add("myid", roster.Self.ID)
	add("current-epoch", epoch)
	add("sentinel-user", node.SentinelUser)
	add("sentinel-pass", password)
	add("monitor", name, watch.Primary.Host, strconv.Itoa(watch.Primary.Port), strconv.Itoa(settings.Sentinels/2+1))
	add("config-epoch", name, epoch)
	add("auth-user", name, node.SentinelUser)
	add("auth-pass", name, password)
	add("down-after-milliseconds", name, strconv.FormatInt(m.nextLaunch().timeout.Milliseconds(), 10))
	add("failover-timeout", name, strconv.FormatInt(node.NodeTimeout.Milliseconds(), 10))
	add("parallel-syncs", name, "16")
	for _, replica := range watch.Replicas {
		add("known-replica", name, replica.Host, strconv.Itoa(replica.Port))
	}
	for _, peer := range roster.Sentinels(settings.Sentinels) {
		if peer.Announce.Host != "" {
			add("known-sentinel", name, peer.Announce.Host, strconv.Itoa(peer.Announce.Port), peer.ID)
		}
	}
	return lines
}

// Exited forgets the run.
func (m *Member) Exited(agent.Exit) {
	m.splitter.Stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run = nil
}

// Complaint picks the cause of an exit from the Sentinel's output.
func (*Member) Complaint(output string) string { return access.Complaint(output) }

func (m *Member) socket() string { return filepath.Join(m.host.RunDir, "sentinel.sock") }
