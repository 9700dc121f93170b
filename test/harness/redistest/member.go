package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

const (
	clientPort = "6379"
	// A dead pod's IP drops packets, so only a timeout ends a call to it.
	dialTimeout = 500 * time.Millisecond
	readTimeout = time.Second
	bulkTimeout = 15 * time.Second
)

// Failed dials are what the scenarios cause on purpose, and would drown their output.
func init() { logging.Disable() }

// Member is what one pod's server says of itself.
type Member struct {
	Pod   corev1.Pod
	Shard string
	// Silent is why the server did not answer, or nil.
	Silent error
	// Info holds the fields of INFO and CLUSTER INFO.
	Info map[string]string
	// Self is the server's own line of CLUSTER NODES, and View has all lines.
	Self Node
	View []Node
	// Refusal is why a slot's owner did not take a write, or nil.
	Refusal error
}

// Node is a line of CLUSTER NODES.
type Node struct {
	Line      string
	ID        string
	Flags     []string
	PrimaryID string
	Slots     []int
	OpenSlots int
}

// IsPrimary reports whether the server calls itself a primary, with or without slots.
func (m Member) IsPrimary() bool { return slices.Contains(m.Self.Flags, "master") }

// Version is the server's own version. Valkey also gives a Redis version, for old clients.
func (m Member) Version() string {
	if version := m.Info["valkey_version"]; version != "" {
		return version
	}
	return m.Info["redis_version"]
}

// Address is where the pod's server listens.
func Address(pod corev1.Pod) string {
	if isSentinel(pod) {
		return net.JoinHostPort(pod.Status.PodIP, "26379")
	}
	return net.JoinHostPort(pod.Status.PodIP, clientPort)
}

// login is what a client takes from the binding.
type login struct{ Password, Authority, Host string }

func loginOf(binding map[string]string) login {
	return login{binding["password"], binding["ca.crt"], binding["host"]}
}

func (l login) dial(ctx context.Context, address string) (net.Conn, error) {
	return harness.Dial(ctx, address, harness.BindingTLS(l.Authority, l.Host), dialTimeout)
}

// options are those of a client of one server that gives up at once.
func (l login) options(address string) *redis.Options {
	return &redis.Options{
		Addr: address, Password: l.Password, Protocol: 2, DisableIdentity: true,
		Dialer:      func(ctx context.Context, _, address string) (net.Conn, error) { return l.dial(ctx, address) },
		ReadTimeout: readTimeout, MaxRetries: -1, DialerRetries: 1, PoolSize: 1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// Administer returns a client of one pod, logged in with the administrator's Secret.
func Administer(t *testing.T, c *harness.Cluster, pod corev1.Pod) *redis.Client {
	t.Helper()
	secret, err := harness.Kube.CoreV1().Secrets(pod.Namespace).Get(t.Context(), c.Name+"-"+c.Kind.Suffix+"-admin", metav1.GetOptions{})
	harness.Must(t, err)
	options := login{string(secret.Data["password"]), string(secret.Data["ca.crt"]), string(secret.Data["host"])}.options(Address(pod))
	options.Username = string(secret.Data["username"])
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func connect(address string, as login) *redis.Client { return redis.NewClient(as.options(address)) }

func (m *Member) ask(ctx context.Context, address string, as login) error {
	client := connect(address, as)
	defer func() { _ = client.Close() }()
	info, err := client.Info(ctx).Result()
	if err != nil {
		return err
	}
	m.Info = parseInfo(info)
	if m.Info["loading"] == "1" {
		return errors.New("it is loading")
	}
	questions := client.Pipeline()
	clusterInfo, nodes := questions.ClusterInfo(ctx), questions.ClusterNodes(ctx)
	if _, err := questions.Exec(ctx); err != nil {
		return err
	}
	m.Info = parseInfo(info + clusterInfo.Val())
	for line := range strings.Lines(nodes.Val()) {
		node, err := parseNode(line)
		if err != nil {
			return err
		}
		m.View = append(m.View, node)
		if slices.Contains(node.Flags, "myself") {
			m.Self = node
		}
	}
	if len(m.Self.Slots) > 0 {
		// A redirect only means that this slot is moving.
		if err := tryWrite(ctx, client, m.Self.Slots[0]); !redis.HasErrorPrefix(err, "ASK") && !redis.HasErrorPrefix(err, "MOVED") {
			m.Refusal = err
		}
	}
	return nil
}

// tryWrite passes every check that a write must pass and changes nothing, since its key never exists.
func tryWrite(ctx context.Context, client *redis.Client, slot int) error {
	return client.SetXX(ctx, KeyInSlot(slot, "absent"), "", 0).Err()
}

func parseInfo(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

func parseNode(line string) (Node, error) {
	fields := strings.Fields(line)
	if len(fields) < 8 {
		return Node{}, fmt.Errorf("short line in CLUSTER NODES: %q", line)
	}
	node := Node{Line: strings.TrimSpace(line), ID: fields[0], Flags: strings.Split(fields[2], ","), PrimaryID: fields[3]}
	for _, slots := range fields[8:] {
		if strings.HasPrefix(slots, "[") {
			node.OpenSlots++
			continue
		}
		from, to, isRange := strings.Cut(slots, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if err := errors.Join(firstErr, lastErr); err != nil {
			return Node{}, fmt.Errorf("slots in CLUSTER NODES: %w", err)
		}
		for slot := first; slot <= last; slot++ {
			node.Slots = append(node.Slots, slot)
		}
	}
	return node, nil
}
