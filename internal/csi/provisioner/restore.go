package provisioner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	operator "drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/engine/gluster/share"
)

const (
	// restoresAtOnce, in each pool, leaves workers for other claims and bounds a mounter's memory.
	restoresAtOnce = 4
	// Each failure that only a person mends lengthens the next rest by as long as an attempt takes, which may read a whole backup.
	mostFailures              = 10
	shortestRest, longestRest = 3 * time.Second, time.Hour
)

// restorer carries out share.Restore.
type restorer interface {
	Restore(context.Context, share.Pool, share.Restoration) error
}

// restores is what is remembered of claims that are being filled. A new operator begins them anew.
type restores struct {
	mutex   sync.Mutex
	running map[share.Pool]int
	resting map[types.NamespacedName]rest
}

type rest struct {
	volume string
	until  time.Time
	cause  error
	// failures counts the lasting ones in a row.
	failures int
}

// begin returns why no attempt may begin now, or else how to end it.
func (r *restores) begin(wanted reservation) (end func(cause error, lasting bool), err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	last, began := r.resting[wanted.claim], time.Now()
	if last.volume != wanted.volume {
		last = rest{}
	}
	if began.Before(last.until) {
		return nil, last.cause
	}
	if r.running[wanted.pool] == restoresAtOnce {
		return nil, hindered(reasonWaitingForPool, "pool %s is restoring %d other claims", wanted.pool, restoresAtOnce)
	}
	if r.running == nil {
		r.running, r.resting = map[share.Pool]int{}, map[types.NamespacedName]rest{}
	}
	r.running[wanted.pool]++
	return func(cause error, lasting bool) {
		next := rest{volume: wanted.volume, until: time.Now().Add(shortestRest), cause: cause}
		if lasting {
			next.until = next.until.Add(min(time.Duration(last.failures)*(shortestRest+time.Since(began)), longestRest))
			next.failures = min(last.failures+1, mostFailures)
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.running[wanted.pool]--; cause != nil {
			r.resting[wanted.claim] = next
		}
	}, nil
}

func (r *restores) forget(claim types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.resting, claim)
}

// restore reserves space, and returns nil once the claim's directory exists with all its files.
func (p *provisioner) restore(ctx context.Context, claim *corev1.PersistentVolumeClaim, wanted reservation) error {
	end, err := p.restores.begin(wanted)
	if err != nil {
		return err
	}
	err = p.fill(ctx, claim, wanted)
	lasting := errors.Is(err, protocol.ErrLasting)
	if lasting {
		p.space.release(wanted.volume)
	}
	if err != nil && !errors.As(err, &obstacle{}) {
		err = hindered(reasonRestoreFailed, "%v", err)
	}
	end(err, lasting)
	return err
}

func (p *provisioner) fill(ctx context.Context, claim *corev1.PersistentVolumeClaim, wanted reservation) error {
	ref, err := p.findBackup(ctx, wanted.pool, v1.BackupNamedBy(&claim.Spec))
	if err != nil {
		return err
	}
	var hindrance obstacle
	if err = p.reserve(ctx, wanted); errors.As(err, &hindrance) && hindrance.reason == reasonWaitingForSpace {
		// What an earlier attempt has written must not keep the next one out.
		if names, _ := p.directories.List(ctx, wanted.pool); slices.Contains(names, wanted.volume) {
			wanted.written = true
			err = p.reserve(ctx, wanted)
		}
	}
	if err != nil {
		return err
	}
	// The namespace is always the claim's own, which is all that keeps tenants from each other's files.
	restoration := share.Restoration{
		Name: wanted.volume, Limit: wanted.size,
		Backup: ref, Namespace: claim.Namespace, Claim: cmp.Or(claim.Annotations[v1.AnnotationSourceClaim], claim.Name),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go p.attend(ctx, cancel, claim, restoration)
	return p.restorer.Restore(ctx, wanted.pool, restoration)
}

// attend tells of an attempt that takes a while, and ends one whose claim has gone.
func (p *provisioner) attend(ctx context.Context, cancel func(), claim *corev1.PersistentVolumeClaim, restoration share.Restoration) {
	for told := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookAgain):
		}
		now := &corev1.PersistentVolumeClaim{}
		if err := p.claims.Get(ctx, client.ObjectKeyFromObject(claim), now); apierrors.IsNotFound(err) || err == nil && (now.UID != claim.UID || !awaitsVolume(now)) {
			cancel()
		} else if time.Since(told) > repeatAfter {
			told = time.Now()
			p.notices.recorder.Eventf(claim, corev1.EventTypeNormal, reasonRestoring, "restoring the files of %s from backup %s", restoration.Claim, restoration.Backup.Name)
		}
	}
}

// findBackup follows the DataBackup of that name beside the pool, and else looks in the pool's own store.
func (p *provisioner) findBackup(ctx context.Context, name share.Pool, backupName string) (ref backup.Ref, err error) {
	pool, err := lastingPool(ctx, p.cache, name)
	if err != nil {
		return ref, err
	}
	request := &v1.DataBackup{}
	if err := p.cache.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: backupName}, request); client.IgnoreNotFound(err) != nil {
		return ref, err
	}
	var served corev1.PersistentVolumeList
	if err := p.cache.List(ctx, &served, client.MatchingFields{byPool: name.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return ref, err
	}
	// As after a disaster, when it has been applied again with all else. It would wait for the claims that wait for it.
	hasNothingToSave := request.Spec.Target.Name == name.Name && len(served.Items) == 0
	var store v1.Store
	switch ofPool := request.Spec.Target.Kind == "GlusterPool"; {
	case ofPool && request.Whole():
		store = request.Status.Store
	case ofPool && !request.Finished() && !hasNothingToSave:
		return ref, hindered(reasonWaitingForPool, "waiting for DataBackup %s to be whole", backupName)
	case pool.Spec.Backup == nil:
		return ref, protocol.Lasting("pool %s has no spec.backup, which says where backups are", name)
	default:
		store = pool.Spec.Backup.Store
	}
	ref.Name = backupName
	ref.Location, err = operator.Locate(ctx, p.live, name.Namespace, store)
	return ref, err
}
