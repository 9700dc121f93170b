package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
)

const (
	fieldManager  = "drover"
	parallelCalls = 16
)

// appliedObjects remembers what was applied last, so that an idle cluster causes no writes.
type appliedObjects struct {
	mu    sync.Mutex
	known map[types.UID]appliedObject
	// writes counts them, and settled is the last rendering that needed none.
	writes  int
	settled rendering
}

type appliedObject struct {
	content [sha256.Size]byte
	// versions are the object's before and after, since the cache may still show the former.
	versions [2]string
}

func (a *appliedObjects) current(existing client.Object, content [sha256.Size]byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	known := a.known[existing.GetUID()]
	return known.content == content && slices.Contains(known.versions[:], versionOf(existing))
}

func (a *appliedObjects) remember(uid types.UID, object appliedObject) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known == nil {
		a.known = map[types.UID]appliedObject{}
	}
	a.known[uid] = object
	a.writes++
}

func (a *appliedObjects) forget(uid types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.known, uid)
	a.writes++
}

// versionOf changes when anyone edits the object, but not with its status, where the kind can tell them apart.
func versionOf(object client.Object) string {
	if generation := object.GetGeneration(); generation > 0 {
		return strconv.FormatInt(generation, 10)
	}
	return object.GetResourceVersion()
}

// apply makes an object as wanted, unless it is so already. Existing is the cache's copy, or nil.
func apply[Item any, Pointer pointerTo[Item]](ctx context.Context, p *pass, wanted, existing Pointer) error {
	kind, err := p.kube.GroupVersionKindFor(wanted)
	if err != nil {
		return err
	}
	wanted.GetObjectKind().SetGroupVersionKind(kind)
	text, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	applied := appliedObject{content: sha256.Sum256(text)}
	switch {
	case existing == nil:
		if err := p.checkName(ctx, kind.Kind, wanted.GetName(), Pointer(new(Item))); err != nil {
			return err
		}
	case existing.GetDeletionTimestamp() != nil:
		return stillThere(kind.Kind, wanted.GetName())
	case p.applied.current(existing, applied.content):
		return nil
	default:
		applied.versions[0] = versionOf(existing)
	}

	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(text); err != nil {
		return err
	}
	delete(object.Object, "status")
	if err := p.kube.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("apply %s %s: %w", kind.Kind, wanted.GetName(), err)
	}
	applied.versions[1] = versionOf(object)
	p.applied.remember(object.GetUID(), applied)
	return nil
}

// checkName fails if an object of that name exists that is not this cluster's. The cache cannot tell, since it holds only Drover's.
func (p *pass) checkName(ctx context.Context, kind, name string, object client.Object) error {
	switch err := p.live.Get(ctx, p.name(name), object); {
	case err != nil:
		return client.IgnoreNotFound(err)
	case object.GetLabels()[v1.LabelClusterID] == p.site.ClusterID:
		return nil
	case object.GetDeletionTimestamp() != nil || madeFor(p.site.Owner, object) && len(object.GetOwnerReferences()) > 0:
		return stillThere(kind, name)
	}
	return nameTaken(kind, name)
}

func stillThere(kind, name string) error {
	return blocked(v1.ReasonStarting, "waiting for the old %s %s to go", kind, name)
}

// batch is work that can be done side by side.
type batch []func() error

func (b *batch) add(work func() error) { *b = append(*b, work) }

// run does all the work, and returns the errors in the order in which it was added.
func (b batch) run() []error {
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	errs := make([]error, len(b))
	for i, work := range b {
		group.Go(func() error {
			errs[i] = work()
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
