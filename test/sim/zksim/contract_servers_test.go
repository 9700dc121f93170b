//go:build contracts

package zksim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/zookeeper/member"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/test/sim/loopback"
)

func TestContractOfServers(t *testing.T) {
	r := &realRig{t: t, java: os.Getenv("DROVER_TEST_JAVA"), classPath: os.Getenv("DROVER_TEST_ZOOKEEPER"), ips: peer.Addresses{}, pods: map[peer.ID]*machine{}}
	if r.java == "" || r.classPath == "" {
		t.Fatal("DROVER_TEST_JAVA or DROVER_TEST_ZOOKEEPER is not set; run make contracts")
	}
	loopback.UseRealFiles()
	for _, id := range everyone {
		// The process ID keeps two runs apart.
		r.ips[id] = net.IPv4(127, byte(os.Getpid()>>8), byte(os.Getpid()), byte(10+id)).String()
	}
	free := loopback.FreePorts(t, 21000, 4, slices.Collect(maps.Values(r.ips))...)
	r.ports = ports{free[0], free[1], free[2], free[3]}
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

// boot runs an agent on a new volume, until the test ends.
func (r *realRig) boot(id peer.ID) {
	root := r.t.TempDir()
	m := &machine{IP: r.ips[id], rig: r}
	m.Port, r.pods[id] = r.ports.agent, m
	variables := map[string]string{
		protocol.EnvClusterID: "contract", protocol.EnvMember: fmt.Sprint("zk-", int(id)-1), protocol.EnvPodIP: m.IP, protocol.EnvKey: contractKey,
	}
	host, err := agent.NewHost(m, root, func(name string) string { return variables[name] })
	if err == nil {
		m.Log, err = os.Create(filepath.Join(root, "server.log"))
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
		m.Hold(true)
		<-ended
		m.CloseListeners()
	}
	r.t.Cleanup(func() {
		m.shutDown()
		if text, _ := os.ReadFile(m.Log.Name()); r.t.Failed() {
			r.t.Logf("the log of server %d ends with:\n%s", id, text[max(len(text)-16<<10, 0):])
		}
		_ = m.Log.Close()
	})
}

func (r *realRig) agents() *channel.Client   { return r.client }
func (r *realRig) addresses() peer.Addresses { return r.ips }
func (r *realRig) hold(id peer.ID)           { r.pods[id].Hold(true) }
func (r *realRig) release(id peer.ID)        { r.pods[id].Hold(false) }

func (r *realRig) wipe(id peer.ID) {
	r.pods[id].shutDown()
	r.client.Close()
	r.boot(id)
}

func (*realRig) pause() error {
	time.Sleep(200 * time.Millisecond)
	return nil
}
