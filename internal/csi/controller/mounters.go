package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/internal/workload"
)

const (
	// callTimeout outlasts the stall while Gluster gives up on a silent member.
	callTimeout = 15 * time.Second
	// removalTimeout is longer because a second mounter would only compete for the same files.
	removalTimeout = time.Minute
	// attempts bounds how many mounters one call tries.
	attempts = 3
)

// Mounters reaches the pools' directories through their mounter pods.
type Mounters struct {
	reader client.Reader
	port   int

	mutex sync.Mutex
	links map[share.Pool]link
}

// link is the way into one pool.
type link struct {
	key    channel.Key
	agents *channel.Client
	// favourite is the address that calls go to first, until it fails.
	favourite string
}

// NewMounters finds mounter pods and their keys through reader.
func NewMounters(reader client.Reader) *Mounters {
	return &Mounters{reader: reader, port: protocol.Port, links: map[share.Pool]link{}}
}

// Create sends share.Create.
func (m *Mounters) Create(ctx context.Context, pool share.Pool, directory share.Directory) (share.Directory, error) {
	return ask(ctx, m, pool, callTimeout, share.Create, directory)
}

// Raise sends share.Raise.
func (m *Mounters) Raise(ctx context.Context, pool share.Pool, directory share.Directory) (share.Directory, error) {
	return ask(ctx, m, pool, callTimeout, share.Raise, directory)
}

// Remove sends share.Remove.
func (m *Mounters) Remove(ctx context.Context, pool share.Pool, removal share.Removal) error {
	_, err := ask(ctx, m, pool, removalTimeout, share.Remove, removal)
	return err
}

// List sends share.List.
func (m *Mounters) List(ctx context.Context, pool share.Pool) ([]string, error) {
	return ask(ctx, m, pool, callTimeout, share.List, protocol.Nothing{})
}

// Restore sends share.Restore to the first mounter that takes it. That has no time limit, and ends when the mounter's node stops answering.
func (m *Mounters) Restore(ctx context.Context, pool share.Pool, restoration share.Restoration) error {
	key, addresses, err := m.find(ctx, pool)
	if err != nil {
		return err
	}
	way, err := m.linkTo(pool, key, addresses)
	if err != nil {
		return err
	}
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] }) // Restores spread over the nodes, and none sticks to a bad one.
	refusal := errors.New(share.OldMounters)
	for _, address := range addresses {
		switch err := channel.Tell(ctx, way.agents, address, share.Restore, restoration); {
		case errors.Is(err, channel.ErrUnknownVerb):
		case errors.Is(err, channel.ErrNotDone):
			refusal = channel.RootCause(err)
		default:
			return channel.RootCause(err)
		}
	}
	return refusal
}

// ask moves on after any failure, since a mounter on a cut-off node stays Ready for a while. All verbs are safe to repeat.
func ask[Request, Reply any](ctx context.Context, m *Mounters, pool share.Pool, timeout time.Duration, verb protocol.Verb[Request, Reply], request Request) (reply Reply, err error) {
	key, addresses, err := m.find(ctx, pool)
	if err != nil {
		return reply, err
	}
	way, err := m.linkTo(pool, key, addresses)
	if err != nil {
		return reply, err
	}
	first := slices.Index(addresses, way.favourite)
	for i := range min(attempts, len(addresses)) {
		address := addresses[(first+i)%len(addresses)]
		limited, cancel := context.WithTimeout(ctx, timeout)
		reply, err = channel.Call(limited, way.agents, address, verb, request)
		cancel()
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		m.replaceFavourite(pool, address, addresses[(first+i+1)%len(addresses)])
	}
	return reply, fmt.Errorf("%s: %w", verb, channel.RootCause(err))
}

// find returns the pool's key and the sorted addresses of its ready mounters, of which there is at least one.
func (m *Mounters) find(ctx context.Context, pool share.Pool) (key channel.Key, addresses []string, err error) {
	var keys corev1.Secret
	name := workload.Owner{Name: pool.Name, Suffix: "gluster"}.KeysName()
	if err := m.reader.Get(ctx, client.ObjectKey{Namespace: pool.Namespace, Name: name}, &keys); err != nil {
		return nil, nil, fmt.Errorf("read Secret %s: %w", name, err)
	}
	key, clusterID := keys.Data[protocol.KeyEntry], keys.Labels[v1.LabelClusterID]
	if len(key) == 0 || clusterID == "" {
		return nil, nil, fmt.Errorf("the Secret %s does not hold a pool's key", name)
	}
	var pods corev1.PodList
	mounters := client.MatchingLabels{share.MounterLabel: pool.Name, v1.LabelClusterID: clusterID}
	if err := m.reader.List(ctx, &pods, client.InNamespace(pool.Namespace), mounters, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("list the mounter pods: %w", err)
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; answers(pod) {
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	if len(addresses) == 0 {
		return nil, nil, errors.New("no mounter pod is ready")
	}
	slices.Sort(addresses)
	return key, addresses, nil
}

func answers(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.PodIP != "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// linkTo returns a link whose favourite is among addresses.
func (m *Mounters) linkTo(pool share.Pool, key channel.Key, addresses []string) (link, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	way := m.links[pool]
	if !bytes.Equal(way.key, key) {
		agents, err := channel.TCP{Port: m.port}.Connect(key, nil)
		if err != nil {
			return link{}, err
		}
		way = link{key: key, agents: agents}
	}
	if !slices.Contains(addresses, way.favourite) {
		way.favourite = addresses[0]
	}
	m.links[pool] = way
	return way, nil
}

// replaceFavourite moves on once, however many calls saw the same mounter fail.
func (m *Mounters) replaceFavourite(pool share.Pool, failed, next string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if way := m.links[pool]; way.favourite == failed {
		way.favourite = next
		m.links[pool] = way
	}
}
