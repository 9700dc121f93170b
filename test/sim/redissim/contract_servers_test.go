//go:build servers

package redissim

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/node"
	adapter "drover.dev/drover/internal/engine/redis/server"
	"drover.dev/drover/internal/engine/redis/step"
)

func TestContractOfServers(t *testing.T) {
	binaries := filepath.SplitList(os.Getenv("DROVER_TEST_SERVERS"))
	if len(binaries) == 0 {
		t.Fatal("DROVER_TEST_SERVERS names no server; set it to the output of hack/servers")
	}
	for i, binary := range binaries {
		t.Run(filepath.Base(filepath.Dir(filepath.Dir(binary))), func(t *testing.T) {
			t.Parallel()
			checkContract(t, newRealRig(t, binary, fmt.Sprintf("127.0.%d.", 10+i)))
		})
	}
}

// realRig gives each server a loopback address of its own, since all members share their ports.
type realRig struct {
	// The agents' verbs are not part of the contract.
	t         *testing.T
	options   adapter.Options
	all       [3]step.Peer
	clients   map[string]*redis.Client
	processes map[string]*exec.Cmd
	deadline  time.Time
}

func newRealRig(t *testing.T, binary, network string) *realRig {
	r := &realRig{t: t, clients: map[string]*redis.Client{}, processes: map[string]*exec.Cmd{}, deadline: time.Now().Add(2 * time.Minute)}
	r.options.Key, r.options.Network = contractKey, channel.TCP{}
	r.options.Port, r.options.BusPort = freePorts(t, network+"1")
	r.options.PeerPort = r.options.Port
	for i := range r.all {
		r.all[i] = r.start(binary, network+strconv.Itoa(i+1))
	}
	return r
}

func freePorts(t *testing.T, ip string) (first, second int) {
	var ports [2]int
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(ip)})
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports[0], ports[1]
}

func (r *realRig) start(binary, ip string) step.Peer {
	password := r.options.Key.Password(node.AdminUser)
	command := exec.CommandContext(r.t.Context(), binary, "-")
	command.Stdin = strings.NewReader(contractConfig(r.t.TempDir(), ip, r.options.Port, r.options.BusPort))
	command.Stdout = r.t.Output()
	if err := command.Start(); err != nil {
		r.t.Fatal(err)
	}
	client := dial.Address(channel.TCP{}, ip, r.options.Port, node.AdminUser, password, "")
	r.clients[ip], r.processes[ip] = client, command
	r.t.Cleanup(func() {
		_ = client.Close()
		_ = command.Wait() // The end of the test has killed it.
	})
	for {
		id, err := client.ClusterMyID(r.t.Context()).Result()
		if err == nil {
			return step.Peer{Name: ip, IP: ip, ID: id}
		}
		if !r.pause() {
			r.t.Fatalf("%s does not start: %v", binary, err)
		}
	}
}

func (r *realRig) Server(ctx context.Context, peer step.Peer) (step.Server, error) {
	return adapter.Dial(ctx, peer, r.options)
}

func (r *realRig) peers() [3]step.Peer { return r.all }

func (r *realRig) write(on step.Peer, key int) error {
	return r.clients[on.IP].Incr(r.t.Context(), nameIn(slotOf(key))).Err()
}

// nameIn searches for a key that hashes to the slot, by the CRC16 of the cluster specification.
func nameIn(slot int) string {
	for number := 0; ; number++ {
		name, sum := strconv.Itoa(number), uint16(0)
		for _, digit := range []byte(name) {
			sum ^= uint16(digit) << 8
			for range 8 {
				sum = sum<<1 ^ 0x1021*(sum>>15)
			}
		}
		if int(sum&0x3fff) == slot {
			return name
		}
	}
}

func (r *realRig) stop(peer step.Peer) {
	if err := r.processes[peer.IP].Process.Kill(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *realRig) pause() bool {
	time.Sleep(100 * time.Millisecond)
	return time.Now().Before(r.deadline)
}
