package redistest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

// RedisKind is the kind Redis.
var RedisKind = harness.Kind{Name: "Redis", Plural: "redis", Suffix: "redis"}

// The groups of a Redis's ledgers, by the way in which their clients find the primary.
const (
	ByService  = "service"
	BySentinel = "sentinel"
)

// Redis is a Redis with its judges.
type Redis struct {
	*harness.Cluster
	Witness *harness.Witness
	Ledgers []*harness.Ledger
	binding func() map[string]string
}

// StartRedis creates one in a namespace of its own, waits until it is Ready, and sets both judges on it.
func StartRedis(t *testing.T, engine Engine, fields string) *Redis {
	t.Helper()
	r := WatchedRedis(t, harness.NewNamespace(t), "db")
	r.Create(t, engine, fields)
	r.StartLedgers(t)
	return r
}

// UnwatchedRedis has no witness, for faults of which status can learn only by trying again and again.
func UnwatchedRedis(t *testing.T, namespace *harness.Namespace, name string) *Redis {
	t.Helper()
	harness.BelongsTo(t, "redis")
	r := &Redis{}
	r.Cluster = namespace.Cluster(RedisKind, name, func() string {
		servers, _ := r.trySurvey()
		return servers.String()
	})
	r.binding = r.LiveBinding()
	return r
}

// WatchedRedis returns one that need not exist yet, with the witness already watching.
func WatchedRedis(t *testing.T, namespace *harness.Namespace, name string) *Redis {
	t.Helper()
	r := UnwatchedRedis(t, namespace, name)
	r.Witness = harness.NewWitness(t, r.Cluster, func(state harness.State) (harness.Truth, error) {
		_, truth, err := r.truth(state)
		return truth, err
	})
	r.Witness.Watch(t, r.Cluster)
	return r
}

// Create applies the spec.
func (r *Redis) Create(t *testing.T, engine Engine, fields string) {
	t.Helper()
	engine.Image(t)
	harness.Must(t, r.TryCreate(fmt.Sprintf("distribution: %s, version: %s, %s", engine.Distribution, engine.Version, fields)))
}

// StartLedgers waits until the Redis is Ready, then writes through its Service, and through Sentinel if it has that.
func (r *Redis) StartLedgers(t *testing.T) {
	t.Helper()
	r.AwaitReady(t)
	r.StartLedger(t, ByService)
	if r.binding()["sentinel.nodes"] != "" {
		r.StartLedger(t, BySentinel)
	}
}

// StartLedger adds a ledger whose client finds the primary in the given way.
func (r *Redis) StartLedger(t *testing.T, way string) *harness.Ledger {
	t.Helper()
	writer := r.Client(t, way)
	ledger := harness.StartLedger(t, unshardedStore{way, len(r.Ledgers), writer, func() *redis.Client { return r.client(ByService) }})
	ledger.AwaitWrites(t)
	r.Ledgers = append(r.Ledgers, ledger)
	return ledger
}

// Store reads what another's first ledger wrote.
func (r *Redis) Store(t *testing.T) harness.Store {
	return unshardedStore{ByService, 0, r.Client(t, ByService), func() *redis.Client { return r.client(ByService) }}
}

// Client returns one that knows only the binding, and repeats nothing.
func (r *Redis) Client(t *testing.T, way string) *redis.Client {
	client := r.client(way)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *Redis) client(way string) *redis.Client {
	binding := r.binding()
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		return loginOf(r.binding()).dial(ctx, address)
	}
	credentials := func() (string, string) { return "", r.binding()["password"] }
	if way == BySentinel {
		return redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: binding["sentinel.master"], SentinelAddrs: []string{binding["sentinel.nodes"]}, SentinelPassword: binding["password"],
			Dialer: dial, CredentialsProvider: credentials, Protocol: 2, DisableIdentity: true,
			ReadTimeout: readTimeout, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true,
		})
	}
	options := loginOf(binding).options(net.JoinHostPort(binding["host"], binding["port"]))
	options.Dialer, options.CredentialsProvider, options.PoolSize = dial, credentials, 0
	return redis.NewClient(options)
}

// Connect returns a client of one pod.
func (r *Redis) Connect(t *testing.T, pod corev1.Pod) *redis.Client {
	client := connect(Address(pod), loginOf(r.binding()))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *Redis) trySurvey() (Servers, error) {
	pods, err := r.ListPods()
	return surveyServers(pods, loginOf(r.binding()), r.Name), err
}

// Survey asks every pod.
func (r *Redis) Survey(t *testing.T) Servers {
	t.Helper()
	servers, err := r.trySurvey()
	harness.Must(t, err)
	return servers
}

// Primary returns the one server that takes writes, once there is one.
func (r *Redis) Primary(t *testing.T) Server {
	t.Helper()
	var primaries Servers
	harness.Await(t, "one primary", func() error {
		if primaries = r.Survey(t).Serving("primary"); len(primaries) != 1 {
			return fmt.Errorf("%d servers take writes", len(primaries))
		}
		return nil
	})
	return primaries[0]
}

func (r *Redis) truth(state harness.State) (Servers, harness.Truth, error) {
	var want redisShape
	specErr := json.Unmarshal(state.Spec, &want)
	servers, err := r.trySurvey()
	if len(servers) == 0 { // A copy has its binding before its Service, and DNS would remember that the name was missing.
		return servers, servers.truth(want, errors.New("it has no pods")), errors.Join(specErr, err)
	}
	front := r.client(ByService)
	defer func() { _ = front.Close() }()
	refusal := tryWrite(context.Background(), front, 0)
	return servers, servers.truth(want, refusal), errors.Join(specErr, err, r.staleName(refusal))
}

// dnsMemory is the 30 s for which DNS keeps an answer, and the time of a dial that fails.
const dnsMemory = 35 * time.Second

// staleName is an error if a dial went to an earlier Service of the same name, which DNS may still remember.
func (r *Redis) staleName(refusal error) error {
	var dial *net.OpError
	if !errors.As(refusal, &dial) || dial.Addr == nil {
		return nil
	}
	service, err := harness.Kube.CoreV1().Services(r.Namespace.Name).Get(context.Background(), r.Name+"-redis", metav1.GetOptions{})
	if err != nil || time.Since(service.CreationTimestamp.Time) > dnsMemory || strings.HasPrefix(dial.Addr.String(), service.Spec.ClusterIP+":") {
		return nil //nolint:nilerr // A Service that is missing is for status to tell.
	}
	return fmt.Errorf("DNS still gives %s for the Service, which has %s", dial.Addr, service.Spec.ClusterIP)
}

// AwaitReady waits until status and the servers agree that the Redis is Ready.
func (r *Redis) AwaitReady(t *testing.T) (servers Servers) {
	t.Helper()
	harness.Await(t, r.Name+" to be Ready", func() error {
		state, err := r.Read()
		if err == nil {
			err = state.Expect(harness.Ready, true)
		}
		if err != nil {
			return err
		}
		var truth harness.Truth
		if servers, truth, err = r.truth(state); err != nil || truth.Unready != nil {
			return fmt.Errorf("status says Ready, but %w", errors.Join(err, truth.Unready))
		}
		if status := state.Status; status.Primary != servers.Serving("primary")[0].Pod.Name || status.ReadyMembers != len(servers) {
			return fmt.Errorf("status is %+v, but the servers are:\n%s", status, servers)
		}
		return nil
	})
	return servers
}

// Settle is how a step ends: the Redis is Ready, takes writes and has lost none.
func (r *Redis) Settle(t *testing.T) Servers {
	t.Helper()
	servers := r.AwaitReady(t)
	for _, ledger := range r.Ledgers {
		ledger.Check(t)
	}
	return servers
}

// Crash is Ledger.Crash for all ledgers.
func (r *Redis) Crash(fault func()) {
	for _, ledger := range r.Ledgers {
		inner := fault
		fault = func() { ledger.Crash([]string{ByService, BySentinel}, inner) }
	}
	fault()
}

// unshardedStore is a Redis as a ledger sees it. It reads through the Service, which outlasts Sentinels.
type unshardedStore struct {
	way    string
	number int
	writer *redis.Client
	reader func() *redis.Client
}

func (unshardedStore) Lanes() int { return 4 }

func (s unshardedStore) Key(lane, n int) string {
	return fmt.Sprintf("ledger:%d:%d:%d", s.number, lane, n)
}

func (s unshardedStore) Groups(keys []string) ([]string, error) {
	return slices.Repeat([]string{s.way}, len(keys)), nil
}

func (s unshardedStore) Write(ctx context.Context, key, value string) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return s.writer.Set(ctx, key, value, 0).Err()
}

func (s unshardedStore) Read(ctx context.Context, keys []string) ([]string, error) {
	reader := s.reader()
	defer func() { _ = reader.Close() }()
	// A replica that the Service still leads to may lack the last writes.
	if err := tryWrite(ctx, reader, 0); err != nil {
		return nil, fmt.Errorf("the Service leads to no primary: %w", err)
	}
	return readAll(ctx, reader, keys)
}
