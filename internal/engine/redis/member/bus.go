package member

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"strconv"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/tlsstage"
	"drover.dev/drover/internal/vfs"
)

// bus is the topology of a RedisCluster, whose servers keep it among themselves.
type bus struct {
	*Member
	forwarder forwarder
	nodesOn   agent.Note[string]
	// notedNodes is what tend last wrote there.
	notedNodes string
}

func (*bus) register(*channel.Server)                    {}
func (*bus) keep(context.Context)                        {}
func (*bus) roster() *node.Roster                        { return nil }
func (*bus) stepDown(context.Context, *node.Entry) error { return nil }
func (*bus) clientsFollow() bool                         { return true }
func (*bus) relays() (now, ending bool)                  { return false, false }
func (*bus) linger(context.Context)                      {}

func (b *bus) lines() [][]string {
	lines := [][]string{
		{"cluster-enabled", "yes"},
		{"cluster-config-file", nodesFile},
		{"cluster-port", strconv.Itoa(node.BusPort)},
		{"cluster-announce-ip", b.host.IP},
		{"cluster-allow-replica-migration", "no"},
		{"replica-announce-ip", b.host.IP},
	}
	if b.busHasTLS() {
		lines = append(lines, []string{"tls-cluster", "yes"})
	}
	address := named(b.stored.Get().Settings.Announce)
	if b.tlsStage().TakesBoth() { // The server does not know of the port that the agent holds.
		maps.Copy(address, ports(node.Port, b.tlsStage(), true))
	}
	for name, value := range address {
		lines = append(lines, []string{name, value})
	}
	return lines
}

// saved reads nodes.conf, which holds pod IPs also where the server shows clients other addresses.
func (b *bus) saved() (node.View, error) {
	text, err := vfs.ReadFile(b.host.DataPath(nodesFile))
	if err != nil {
		return nil, err
	}
	return node.ParseView(string(text))
}

func (b *bus) current(ctx context.Context) (node.View, error) { return dial.View(ctx, b.server) }

func (*bus) inquire(ctx context.Context, pipe redis.Pipeliner, withNodes bool) func() (state, nodes string) {
	state, nodes := pipe.ClusterInfo(ctx), redis.NewStringCmd(ctx)
	if withNodes {
		nodes = pipe.ClusterNodes(ctx)
	}
	return func() (string, string) { return state.Val(), nodes.Val() }
}

func (b *bus) align(ctx context.Context, run *run, now *outlook) (map[string]string, error) {
	to, stage := now.settings.Announce, run.tls.Stage()
	wanted := announced(to, &now.info, stage, b.busHasTLS())
	wanted["cluster-replica-no-failover"] = yesNo(now.settings.Standby || now.self.Fenced() || now.excusesPrimary)
	if now.info.HasClientAddress() || b.busHasTLS() && !stage.UsesTLS() { // Replicas are told a port of the pod's.
		return wanted, b.forwardFrom(ctx, 0)
	}
	return wanted, b.forwardFrom(ctx, to.Port)
}

// forwardFrom is for a node port. A server that announces one to clients announces it to its replicas too, and they dial it at the pod's IP.
func (b *bus) forwardFrom(ctx context.Context, port int) error {
	if port == b.forwarder.port {
		return nil
	}
	if b.forwarder.close(); port == 0 || port == node.Port {
		return nil
	}
	return b.forwarder.open(context.WithoutCancel(ctx), b.host, "", port, func(string) string { return agent.Loopback })
}

// named is the part of announced that every version takes, and so can be had from the start.
func named(to node.Announce) map[string]string {
	config := map[string]string{"cluster-announce-hostname": to.Host, "cluster-preferred-endpoint-type": "ip"}
	if to.Redirect {
		config["cluster-preferred-endpoint-type"] = "hostname"
	}
	return config
}

// announced returns the settings that give clients, but not peers, the member's address.
func announced(to node.Announce, server *node.Info, stage tlsstage.Stage, busHasTLS bool) map[string]string {
	config := named(to)
	if !server.HasClientAddress() {
		maps.Copy(config, ports(cmp.Or(to.Port, node.Port), stage, busHasTLS))
		return config
	}
	maps.Copy(config, ports(node.Port, stage, busHasTLS))
	config["cluster-announce-client-port"], config["cluster-announce-client-tls-port"] = portsIn(stage, to.Port)
	config["cluster-announce-client-ipv4"] = ""
	if ip, err := netip.ParseAddr(to.Host); err == nil && ip.Is4() && !to.Inside { // It hides the pod's IP from the operator too.
		config["cluster-announce-client-ipv4"] = to.Host
	}
	return config
}

// ports are those that the server announces on the bus. Replicas, and clients that have TLS, are sent to the same one.
// Redis 7.0 takes the port for clients to be that for peers too, unless it is given both.
func ports(forClients int, stage tlsstage.Stage, busHasTLS bool) map[string]string {
	plain, secure := portsIn(stage, forClients)
	if busHasTLS && !stage.UsesTLS() {
		secure = strconv.Itoa(node.PeerPort)
	}
	return map[string]string{"cluster-announce-port": plain, "cluster-announce-tls-port": secure}
}

// portsIn gives "0" for a kind of client that the stage sends nowhere.
func portsIn(stage tlsstage.Stage, port int) (plain, secure string) {
	plain, secure = "0", "0"
	if stage.TakesPlaintext() {
		plain = strconv.Itoa(port)
	}
	if stage.UsesTLS() {
		secure = strconv.Itoa(port)
	}
	return plain, secure
}

// mend helps a replica that has learnt its primary's new IP by gossip, after which the server goes on dialling the old one.
func (b *bus) mend(ctx context.Context, info *node.Info) {
	b.mu.Lock()
	primary := b.view.Find(b.view.Self().Follows)
	b.mu.Unlock()
	if !info.Replica || info.Loading || primary == nil || primary.IP == "" || primary.IP == info.PrimaryIP || primary.Slots.Empty() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// The file may be a moment behind, and must not send the replica back to a primary that it has left.
	if view, err := b.current(ctx); err == nil && view.Self().Follows == primary.ID {
		slog.Info("following the primary to its new address", "ip", primary.IP, "error", b.server.ClusterReplicate(ctx, primary.ID).Err())
	}
}

func (b *bus) promote(ctx context.Context) error {
	return b.server.Do(ctx, "CLUSTER", "FAILOVER", "TAKEOVER").Err()
}

func (b *bus) takeOver(ctx context.Context, order node.Amendment) error {
	view, err := b.current(ctx)
	if self := view.Self(); err != nil || self.ID != order.ID || self.Follows != order.Follows {
		return channel.NotDone("its role has changed since it was observed")
	}
	return b.promote(ctx)
}

// yieldTo has the heir stand for election. The servers would not do that by themselves, since this one is alive again.
func (b *bus) yieldTo(ctx context.Context, heir *node.Entry) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	client := b.dialServer(heir.IP)
	defer func() { _ = client.Close() }()
	slog.Info("yielding to a replica that may be ahead", "ip", heir.IP, "error", client.Do(ctx, "CLUSTER", "FAILOVER", "FORCE").Err())
}
