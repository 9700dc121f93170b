//go:build contracts

package zksim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/member"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

func TestContractOfServers(t *testing.T) {
	r := &realRig{t: t, java: os.Getenv("DROVER_TEST_JAVA"), classPath: os.Getenv("DROVER_TEST_ZOOKEEPER"), ips: peer.Addresses{}, pods: map[peer.ID]*machine{}}
	if r.java == "" || r.classPath == "" {
		t.Fatal("DROVER_TEST_JAVA or DROVER_TEST_ZOOKEEPER is not set; run make contracts")
	}
	useRealFiles()
	for _, id := range everyone {
		// The process ID keeps two runs apart.
		r.ips[id] = net.IPv4(127, byte(os.Getpid()>>8), byte(os.Getpid()), byte(10+id)).String()
	}
	r.ports = freePorts(t, r.ips)
	for _, id := range everyone {
		r.boot(id)
	}
	var err error
	if r.client, err = r.pods[1].Connect(channel.Key(contractKey), nil); err != nil {
		t.Fatal(err)
	}
	defer r.client.Close()
	checkContract(t, r)
}

// useRealFiles undoes what a simulation earlier in this process has done.
var useRealFiles = func() func() {
	open, space := vfs.OpenFile, vfs.Space
	return func() {
		vfs.OpenFile, vfs.Stat, vfs.ReadDir, vfs.MkdirAll = open, os.Stat, os.ReadDir, os.MkdirAll
		vfs.RemoveAll, vfs.Rename, vfs.Link, vfs.Space = os.RemoveAll, os.Rename, os.Link, space
	}
}()

const contractKey = "contract"

// realRig gives each member a loopback address of its own, since all share their ports.
type realRig struct {
	t               *testing.T
	java, classPath string
	ips             peer.Addresses
	ports           ports
	client          *channel.Client
	pods            map[peer.ID]*machine
}

type ports struct{ agent, client, quorum, election int }

// freePorts stays below those that the kernel hands out, so that nobody is given one while its server is down.
func freePorts(t *testing.T, ips peer.Addresses) ports {
	var free []int
	for port := 21000; len(free) < 4; port++ {
		var taken error
		for _, ip := range ips {
			listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
			if taken = errors.Join(taken, err); err == nil {
				_ = listener.Close()
			}
		}
		if taken == nil {
			free = append(free, port)
		} else if port > 22000 {
			t.Fatal(taken)
		}
	}
	return ports{free[0], free[1], free[2], free[3]}
}

// boot runs an agent on a new volume, until the test ends.
func (r *realRig) boot(id peer.ID) {
	root := r.t.TempDir()
	m := &machine{rig: r, ip: r.ips[id]}
	m.Port, r.pods[id] = r.ports.agent, m
	variables := map[string]string{
		protocol.EnvClusterID: "contract", protocol.EnvMember: fmt.Sprint("zk-", int(id)-1), protocol.EnvPodIP: m.ip, protocol.EnvKey: contractKey,
	}
	host, err := agent.NewHost(m, root, func(name string) string { return variables[name] })
	if err == nil {
		m.log, err = os.Create(filepath.Join(root, "server.log"))
	}
	var half agent.Member
	if err = errors.Join(err, os.MkdirAll(host.DataDir, 0o750), os.MkdirAll(host.RunDir, 0o750)); err == nil {
		half, err = member.New(host)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := agent.Run(ctx, host, half); err != nil {
			r.t.Errorf("agent %d: %v", id, err)
		}
	}()
	m.shutDown = func() {
		cancel()
		m.hold(true)
		<-ended
		m.closeListeners()
	}
	r.t.Cleanup(func() {
		m.shutDown()
		if text, _ := os.ReadFile(m.log.Name()); r.t.Failed() {
			r.t.Logf("the log of server %d ends with:\n%s", id, text[max(len(text)-16<<10, 0):])
		}
		_ = m.log.Close()
	})
}

func (r *realRig) agents() *channel.Client   { return r.client }
func (r *realRig) addresses() peer.Addresses { return r.ips }
func (r *realRig) hold(id peer.ID)           { r.pods[id].hold(true) }
func (r *realRig) release(id peer.ID)        { r.pods[id].hold(false) }

func (r *realRig) wipe(id peer.ID) {
	r.pods[id].shutDown()
	r.client.Close()
	r.boot(id)
}

func (*realRig) pause() error {
	time.Sleep(200 * time.Millisecond)
	return nil
}
