package redistest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
)

const (
	probeArgument = "probe-writes"
	probeInterval = 20 * time.Millisecond
	probeLifetime = 5 * time.Minute
)

// Acceptance says when one server took writes for one slot. The times are the bounds that are certain.
type Acceptance struct {
	// First is when the first acceptance came back, and Last is when the last accepted write was sent.
	First, Last time.Time
	// Refusal is why the last write that failed did so.
	Refusal string
	// Replies counts the writes that the server has answered with an error.
	Replies int
	Writes  []Write
}

// LongestGap is the longest time between two acknowledgements.
func (a Acceptance) LongestGap() (gap time.Duration) {
	for i := 1; i < len(a.Writes); i++ {
		gap = max(gap, a.Writes[i].Acknowledged.Sub(a.Writes[i-1].Acknowledged))
	}
	return gap
}

type probeTarget struct {
	Address string
	Login   login
	Slot    int
}

// probe tries writes until ctx ends, and calls tried after each.
func (p probeTarget) probe(ctx context.Context, tried func()) Acceptance {
	ctx, cancel := context.WithTimeout(ctx, probeLifetime)
	defer cancel()
	client := connect(p.Address, p.Login)
	defer func() { _ = client.Close() }()
	var seen Acceptance
	for ; ctx.Err() == nil; time.Sleep(probeInterval) {
		sent := time.Now()
		if writer, err := p.write(ctx, client); err == nil {
			seen.Writes = append(seen.Writes, Write{sent, time.Now(), writer})
			if seen.Last = sent; seen.First.IsZero() {
				seen.First = time.Now()
			}
		} else if ctx.Err() == nil {
			if seen.Refusal = err.Error(); errors.As(err, new(redis.Error)) {
				seen.Replies++
			}
		}
		tried()
	}
	return seen
}

// write is tryWrite that also names the writer. A server takes a new replication ID each time that it becomes primary.
func (p probeTarget) write(ctx context.Context, client *redis.Client) (writer string, err error) {
	pipe := client.TxPipeline()
	pipe.SetXX(ctx, KeyInSlot(p.Slot, "absent"), "", 0)
	info := pipe.Info(ctx, "replication")
	_, err = pipe.Exec(ctx)
	return parseInfo(info.Val())["master_replid"], err
}

// Probe tries writes for a slot on one member, until the returned function asks for the outcome.
func (c *Cluster) Probe(t *testing.T, m Member, slot int) (finish func() Acceptance) {
	return probeTarget{Address(m.Pod), loginOf(c.LiveBinding()()), slot}.start(t)
}

// Probe is Cluster.Probe for a Redis.
func (r *Redis) Probe(t *testing.T, pod corev1.Pod) (finish func() Acceptance) {
	return probeTarget{Address(pod), loginOf(r.binding()), 0}.start(t)
}

func (p probeTarget) start(t *testing.T) (finish func() Acceptance) {
	ctx, cancel := context.WithCancel(t.Context())
	var seen Acceptance
	var probing sync.WaitGroup
	probing.Go(func() { seen = p.probe(ctx, func() {}) })
	return func() Acceptance { cancel(); probing.Wait(); return seen }
}

// ProbeFromItsNode is Probe by a client on the member's own node, which still reaches it when the node is
// unplugged. It returns once a write has been tried. The client is this test binary, run again.
func (c *Cluster) ProbeFromItsNode(t *testing.T, m Member, slot int) (finish func() Acceptance) {
	t.Helper()
	return probeTarget{Address(m.Pod), loginOf(c.LiveBinding()()), slot}.startBeside(t, m.Pod)
}

// ProbeFromItsNode is Cluster.ProbeFromItsNode for a Redis.
func (r *Redis) ProbeFromItsNode(t *testing.T, pod corev1.Pod) (finish func() Acceptance) {
	t.Helper()
	return probeTarget{Address(pod), loginOf(r.binding()), 0}.startBeside(t, pod)
}

func (p probeTarget) startBeside(t *testing.T, pod corev1.Pod) (finish func() Acceptance) {
	t.Helper()
	self, err := os.Executable()
	harness.Must(t, err)
	command := harness.CommandOnNode(t, pod.Spec.NodeName, self, probeArgument)
	command.Stderr = os.Stderr
	stdin, err := command.StdinPipe()
	harness.Must(t, err)
	stdout, err := command.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	harness.Must(t, json.NewEncoder(stdin).Encode(p))
	reports := json.NewDecoder(stdout)
	next := func() (seen Acceptance) {
		harness.Must(t, reports.Decode(&seen))
		return seen
	}
	next()
	return func() Acceptance { harness.Must(t, stdin.Close()); return next() }
}

// Main is harness.Main, unless ProbeFromItsNode has started this process.
func Main(m *testing.M) int {
	if len(os.Args) != 2 || os.Args[1] != probeArgument {
		return harness.Main(m)
	}
	var target probeTarget
	if err := json.NewDecoder(os.Stdin).Decode(&target); err != nil {
		fmt.Fprintln(os.Stderr, "reading the probe's target:", err)
		return 1
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); cancel() }()
	reports := json.NewEncoder(os.Stdout)
	seen := target.probe(ctx, sync.OnceFunc(func() { _ = reports.Encode(Acceptance{}) }))
	if err := reports.Encode(seen); err != nil {
		return 1
	}
	return 0
}
