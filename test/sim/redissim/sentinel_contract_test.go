package redissim

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/vfs"
	"drover.dev/drover/test/sim"
)

// Sentinels begin a failover after one timeout, and try again after two more.
const twoAttempts = 4 * nodeTimeout

// sentinelContract is what modelled and real Sentinels must agree on. It starts two servers and three Sentinels, with no agents.
type sentinelContract struct {
	*testing.T
	binary string
	// pass lets time pass.
	pass      func(time.Duration)
	a, b      *program
	sentinels []*program
}

type program struct {
	*redis.Client
	agent.Child
	ip string
}

func (c *sentinelContract) check(servers, sentinels []agent.Host) {
	c.a = c.startServer(servers[0], "")
	c.b = c.startServer(servers[1], fmt.Sprintf("replicaof %s %d\n", c.a.ip, node.Port))
	for i := range sentinels {
		c.sentinels = append(c.sentinels, c.startSentinel(sentinels, i))
	}
	c.discover()
	c.holdBack()
	c.failOver()
	c.hearHello()
	c.lackMajority()
}

func (c *sentinelContract) discover() {
	for _, s := range c.sentinels {
		c.soon("it names the primary, and finds the replica", func() bool { return c.named(s) == c.a.ip && c.replica(s, c.b)["flags"] == "slave" })
	}
}

// holdBack covers the two rules by which an agent keeps its replica from being promoted.
func (c *sentinelContract) holdBack() {
	c.allow(c.b, "-slaveof", "-replicaof")
	c.allow(c.a, "-ping")
	c.soon("a primary that refuses PING is down", func() bool { return strings.Contains(c.primary(c.sentinels[0])["flags"], "s_down") })
	c.staysReplica(c.b, "one that refuses REPLICAOF")
	c.done(c.b.ConfigSet(c.Context(), "replica-priority", "0").Err())
	c.pass(twoAttempts) // Sentinels learn of the priority, and end the attempt that is under way.
	c.allow(c.b, "+slaveof", "+replicaof")
	c.staysReplica(c.b, "one with priority 0")
}

func (c *sentinelContract) failOver() {
	c.done(c.b.ConfigSet(c.Context(), "replica-priority", "100").Err())
	for _, s := range c.sentinels {
		c.soon("all name the replica, under a new epoch", func() bool { return c.named(s) == c.b.ip && c.primary(s)["config-epoch"] != "0" })
		c.soon("the former primary is listed as a replica", func() bool { return c.replica(s, c.a) != nil })
	}
	c.soon("the replica leads", func() bool { return !c.follows(c.b) })
}

func (c *sentinelContract) hearHello() {
	c.allow(c.a, "+ping")
	c.done(c.a.Do(c.Context(), "REPLICAOF", "NO", "ONE").Err())
	hello := func(epoch int) {
		message := fmt.Sprintf("%s,%d,%s,%d,main,%s,%d,%[4]d", c.sentinels[1].ip, node.SentinelPort, sentinelID(1), epoch, c.a.ip, node.Port)
		c.done(c.sentinels[0].Publish(c.Context(), "__sentinel__:hello", message).Err())
	}
	if hello(0); c.named(c.sentinels[0]) != c.b.ip {
		c.Fatal("a hello with an older epoch has changed the primary")
	}
	if hello(100); c.named(c.sentinels[0]) != c.a.ip {
		c.Fatal("a hello with a newer epoch has not changed the primary at once")
	}
	c.done(c.b.Do(c.Context(), "REPLICAOF", c.a.ip, node.Port).Err())
	for _, s := range c.sentinels {
		c.soon("the others hear of it", func() bool { return c.named(s) == c.a.ip && c.primary(s)["config-epoch"] == "100" })
	}
}

func (c *sentinelContract) lackMajority() {
	last := c.sentinels[0]
	for _, gone := range []*program{c.sentinels[1], c.sentinels[2], c.a} {
		gone.Kill()
	}
	c.staysReplica(c.b, "by one Sentinel of three, a replica")
	c.b.Kill()
	c.soon("a dead replica stays listed, as down and unheard", func() bool {
		listed := c.replica(last, c.b)
		return strings.Contains(listed["flags"], "s_down") && number(listed["last-ok-ping-reply"]) >= int(nodeTimeout.Milliseconds())
	})
}

func sentinelID(ordinal int) string { return fmt.Sprintf("%040d", ordinal) }

func (c *sentinelContract) startServer(host agent.Host, more string) *program {
	more += fmt.Sprintf("port %d\nreplica-announce-ip %s\nmasteruser all\nmasterauth secret\nrepl-diskless-sync-delay 0\n", node.Port, host.IP)
	more += "min-replicas-to-write 99\n" // Closed, since no agent is there to keep two from taking writes.
	return c.start(host, agent.Command{Args: []string{"-"}, Input: configOf(host) + more})
}

func (c *sentinelContract) startSentinel(hosts []agent.Host, ordinal int) *program {
	host, timeout := hosts[ordinal], nodeTimeout.Milliseconds()
	lines := []string{
		fmt.Sprintf("monitor main %s %d 2", c.a.ip, node.Port), "announce-ip " + host.IP, "myid " + sentinelID(ordinal),
		"auth-user main " + node.SentinelUser, "auth-pass main secret", "sentinel-user " + node.SentinelUser, "sentinel-pass secret",
		fmt.Sprint("down-after-milliseconds main ", timeout), fmt.Sprint("failover-timeout main ", timeout),
	}
	for i, peer := range hosts {
		if i != ordinal {
			lines = append(lines, fmt.Sprintf("known-sentinel main %s %d %s", peer.IP, node.SentinelPort, sentinelID(i)))
		}
	}
	path := host.RunPath("sentinel.conf")
	c.done(vfs.EnsureFile(path, []byte(configOf(host)+"sentinel "+strings.Join(lines, "\nsentinel ")+"\n")))
	return c.start(host, agent.Command{Args: []string{path, "--sentinel"}})
}

func configOf(host agent.Host) string {
	config := fmt.Sprintf("dir %q\nunixsocket %q\nbind %s\nprotected-mode no\n", host.DataDir, host.RunPath("socket"), host.IP)
	for _, user := range []string{"all", node.SentinelUser} {
		config += fmt.Sprintf("user %s on #%x ~* &* +@all\n", user, sha256.Sum256([]byte("secret")))
	}
	return config
}

func (c *sentinelContract) start(host agent.Host, command agent.Command) *program {
	command.Path = c.binary
	child, err := host.Start(command, io.Discard)
	c.done(err)
	started := &program{dial.Socket(host, host.RunPath("socket"), "all", "secret"), child, host.IP}
	c.soon("it starts", func() bool { return started.Info(c.Context()).Err() == nil })
	return started
}

func (c *sentinelContract) allow(server *program, rules ...string) {
	c.done(server.ACLSetUser(c.Context(), node.SentinelUser, rules...).Err())
}

func (c *sentinelContract) named(s *program) string {
	address, err := s.Do(c.Context(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main").StringSlice()
	c.done(err)
	return address[0]
}

func (c *sentinelContract) primary(s *program) map[string]string {
	reply := redis.NewMapStringStringCmd(c.Context(), "SENTINEL", "MASTER", "main")
	c.done(s.Process(c.Context(), reply))
	return reply.Val()
}

// replica is nil for a server that the Sentinel does not list as one.
func (c *sentinelContract) replica(s, server *program) map[string]string {
	reply := redis.NewMapStringStringSliceCmd(c.Context(), "SENTINEL", "REPLICAS", "main")
	c.done(s.Process(c.Context(), reply))
	if at := slices.IndexFunc(reply.Val(), func(fields map[string]string) bool { return fields["ip"] == server.ip }); at >= 0 {
		return reply.Val()[at]
	}
	return nil
}

func (c *sentinelContract) follows(server *program) bool {
	text, err := server.Info(c.Context()).Result()
	c.done(err)
	return node.ParseInfo(text).Replica
}

func (c *sentinelContract) staysReplica(server *program, who string) {
	c.Helper()
	if c.pass(twoAttempts); !c.follows(server) {
		c.Fatalf("%s was promoted", who)
	}
}

func (c *sentinelContract) done(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *sentinelContract) soon(claim string, holds func() bool) {
	c.Helper()
	for waited := time.Duration(0); !holds(); waited += sim.Tick {
		if c.pass(sim.Tick); waited > time.Minute {
			c.Fatalf("it never became true that %s", claim)
		}
	}
}
