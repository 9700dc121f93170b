package provisioner

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster/share"
)

// byPool indexes PersistentVolumes.
const byPool = "provisioner.pool"

func poolIndex(object client.Object) []string {
	if handle, ours := handleOf(object.(*corev1.PersistentVolume)); ours {
		return []string{handle.Pool.String()}
	}
	return nil
}

// reservation holds a volume's whole size, from the decision to grant it until the cache shows it.
type reservation struct {
	pool   share.Pool
	claim  types.NamespacedName
	volume string
	size   int64
	// written means that its files are on the disks already, so the room there says nothing.
	written bool
}

// space keeps claims that arrive together from being promised the same bytes.
type space struct {
	mutex    sync.Mutex
	byVolume map[string]reservation
}

// reserve reads the cache under the lock, so a reservation cannot end between that reading and the sum.
func (s *space) reserve(ctx context.Context, cache client.Reader, pool *v1.GlusterPool, wanted reservation) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var existing corev1.PersistentVolumeList
	if err := cache.List(ctx, &existing, client.MatchingFields{byPool: wanted.pool.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	promised := make(map[string]int64, len(existing.Items))
	for i := range existing.Items {
		promised[existing.Items[i].Name] = bytesOf(existing.Items[i].Spec.Capacity)
	}
	for _, held := range s.byVolume {
		if held.pool == wanted.pool {
			promised[held.volume] = max(promised[held.volume], held.size)
		}
	}
	free := pool.Status.Capacity.Value()
	for _, size := range promised {
		free = max(0, free-size)
	}
	if !wanted.written {
		free = max(0, min(free, pool.Status.Free.Value()))
	}
	switch needed := wanted.size - promised[wanted.volume]; {
	case needed <= 0:
		return nil
	case needed > free && needed < wanted.size:
		return hindered(reasonWaitingForSpace, "the claim needs %s more to reach %s, but pool %s has %s of free space", quantity(needed), quantity(wanted.size), wanted.pool, quantity(free))
	case needed > free:
		return hindered(reasonWaitingForSpace, "the claim needs %s, but pool %s has %s of free space", quantity(needed), wanted.pool, quantity(free))
	}
	if s.byVolume == nil {
		s.byVolume = map[string]reservation{}
	}
	s.byVolume[wanted.volume] = wanted
	return nil
}

// settle ends the reservation that a volume in the cache has made needless.
func (s *space) settle(volume *corev1.PersistentVolume) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byVolume[volume.Name].size <= bytesOf(volume.Spec.Capacity) {
		delete(s.byVolume, volume.Name)
	}
}

func (s *space) release(volume string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.byVolume, volume)
}

func (s *space) holds(volume string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_, held := s.byVolume[volume]
	return held
}

func (s *space) heldFor(claim types.NamespacedName) (found []reservation) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, held := range s.byVolume {
		if held.claim == claim {
			found = append(found, held)
		}
	}
	return found
}

// reserve holds space in a pool that is able to give it.
func (p *provisioner) reserve(ctx context.Context, wanted reservation) error {
	pool, err := lastingPool(ctx, p.cache, wanted.pool)
	switch {
	case err != nil:
		return err
	case !available(pool):
		return hindered(reasonWaitingForPool, "pool %s is not Available", wanted.pool)
	case pool.Status.Capacity == nil || pool.Status.Free == nil:
		return hindered(reasonWaitingForPool, "pool %s has not reported its capacity", wanted.pool)
	}
	return p.space.reserve(ctx, p.cache, pool, wanted)
}

// lastingPool returns an obstacle for a pool that is gone or going.
func lastingPool(ctx context.Context, reader client.Reader, name share.Pool) (*v1.GlusterPool, error) {
	pool := &v1.GlusterPool{}
	switch err := reader.Get(ctx, client.ObjectKey(name), pool); {
	case apierrors.IsNotFound(err):
		return nil, hindered(reasonWaitingForPool, "pool %s does not exist", name)
	case err != nil:
		return nil, err
	case pool.DeletionTimestamp != nil:
		return nil, hindered(reasonWaitingForPool, "pool %s is being deleted", name)
	}
	return pool, nil
}

func available(pool *v1.GlusterPool) bool {
	return meta.IsStatusConditionTrue(pool.Status.Conditions, v1.Available)
}
