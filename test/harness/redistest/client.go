package redistest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// entrance is all that a client knows of a cluster.
type entrance struct {
	login func() login
	// seeds returns the addresses to ask for the slots' owners.
	seeds func() ([]string, error)
	// admit refuses an address that this client could not reach.
	admit func(address string) error
}

func (e entrance) client(timeout time.Duration) *redis.ClusterClient {
	return redis.NewClusterClient(&redis.ClusterOptions{
		ClusterSlots: e.slots, Dialer: e.dial, CredentialsProvider: func() (string, string) { return "", e.login().Password },
		Protocol: 2, DisableIdentity: true,
		DialTimeout: dialTimeout, DialerRetries: 1, ReadTimeout: timeout, WriteTimeout: timeout, ContextTimeoutEnabled: true,
		MaxRedirects: 2, MinRetryBackoff: -1, MaxRetryBackoff: -1, PoolSize: lanes, DisableRoutingPolicies: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

func (e entrance) dial(ctx context.Context, _, address string) (net.Conn, error) {
	if err := e.admit(address); err != nil {
		return nil, err
	}
	return e.login().dial(ctx, address)
}

// slots asks all seeds at once and takes the first whole answer. Asking in turn, as the
// library does, would add a timeout for each dead seed to the write gap.
func (e entrance) slots(ctx context.Context) ([]redis.ClusterSlot, error) {
	seeds, err := e.seeds()
	if err != nil {
		return nil, err
	}
	type answer struct {
		slots []redis.ClusterSlot
		err   error
	}
	answers := make(chan answer, len(seeds))
	for _, i := range rand.Perm(len(seeds)) {
		go func() {
			slots, err := e.slotsFrom(ctx, seeds[i])
			answers <- answer{slots, err}
		}()
	}
	err = errors.New("there is none")
	for range seeds {
		a := <-answers
		if err = a.err; err == nil {
			return a.slots, nil
		}
	}
	return nil, fmt.Errorf("no member knows the owner of every slot: %w", err)
}

func (e entrance) slotsFrom(ctx context.Context, seed string) ([]redis.ClusterSlot, error) {
	client := connect(seed, e.login())
	defer func() { _ = client.Close() }()
	slots, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // most clients still route by it
	if err != nil {
		return nil, err
	}
	covered := 0
	for i := range slots {
		covered += slots[i].End - slots[i].Start + 1
		slots[i].Nodes = slots[i].Nodes[:1]
		// A server that has never met another does not know its own IP.
		if owner := &slots[i].Nodes[0]; strings.HasPrefix(owner.Addr, ":") {
			owner.Addr = seed
		}
	}
	if covered != Slots {
		return nil, fmt.Errorf("%s knows the owners of %d slots", seed, covered)
	}
	return slots, nil
}

// strays remembers the addresses inside Kubernetes to which an outside client was sent.
type strays struct {
	mutex sync.Mutex
	first error
}

func (s *strays) note(address string) error {
	err := fmt.Errorf("at %s a client from outside was sent to %s", time.Now().UTC().Format(time.TimeOnly), address)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.first == nil {
		s.first = err
	}
	return err
}

func (s *strays) err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.first
}
