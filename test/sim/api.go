package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/controller"
)

// scheme is made late, so that it has the kinds of engines outside the product.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	kinds, _ := controller.Scheme() // The operator would not start if this failed.
	return kinds
})

// api is one operator's way to the API server, or through its cache. Unlike controller-runtime's fake it can be stale, and encodes nothing for a read.
type api struct {
	// Client is nil, so a call that is not modelled panics.
	client.Client
	*operator
	live bool
}

func (api) Scheme() *runtime.Scheme { return scheme() }

func (api) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, scheme())
}

// call is send to an API server that may be frozen.
func (a api) call(least time.Duration, changes bool, what ...string) error {
	var frozen time.Duration
	if a.Locked(func() { frozen = a.thawAt - a.Now() }); frozen > 0 {
		agent.Pause(a.alive, frozen)
	}
	return a.send(least, changes, what...)
}

func (a api) read(kind reflect.Type, name string, look func(store)) (err error) {
	if a.live {
		err = a.call(time.Millisecond, false, kind.String(), name)
	}
	a.Locked(func() {
		if a.live || a.Now() >= a.stale.until || a.stale.spared == kind {
			look(a.store)
		} else {
			look(a.stale.store)
		}
	})
	return err
}

func notFound(name string) error { return apierrors.NewNotFound(schema.GroupResource{}, name) }

func conflict(name string) error {
	return apierrors.NewConflict(schema.GroupResource{}, name, errors.New("the object has been modified"))
}

func copyInto(into, from client.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (a api) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	var found client.Object
	if err := a.read(reflect.TypeOf(into), key.Name, func(s store) { found = s.get(into, key) }); err != nil {
		return err
	}
	if found == nil {
		return notFound(key.Name)
	}
	copyInto(into, found)
	return nil
}

func (a api) List(_ context.Context, list client.ObjectList, given ...client.ListOption) error {
	options, items := new(client.ListOptions).ApplyOptions(given), reflect.ValueOf(list).Elem().FieldByName("Items")
	kind := reflect.PointerTo(items.Type().Elem())
	var objects []client.Object
	err := a.read(kind, "", func(s store) { objects = s[kind] })
	items.Set(reflect.MakeSlice(items.Type(), 0, len(objects)))
	for _, object := range objects {
		if !selects(options, object) {
			continue
		}
		if options.UnsafeDisableDeepCopy == nil {
			object = object.DeepCopyObject().(client.Object)
		}
		items.Set(reflect.Append(items, reflect.ValueOf(object).Elem()))
	}
	return err
}

func selects(options *client.ListOptions, object client.Object) bool {
	switch {
	case options.Namespace != "" && options.Namespace != object.GetNamespace():
		return false
	case options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(object.GetLabels())):
		return false
	case options.FieldSelector == nil:
		return true
	}
	if operation, is := object.(*v1.Operation); is {
		return options.FieldSelector.Matches(fields.Set{"target": operation.Spec.Target.Kind + "/" + operation.Spec.Target.Name})
	}
	id, _ := options.FieldSelector.RequiresExactMatch("clusterID")
	return id == object.GetLabels()[v1.LabelClusterID]
}

// write gives edit the stored object of the same name, or nil.
func (a api) write(object client.Object, edit func(stored client.Object) error) error {
	err := a.call(2*time.Millisecond, true, reflect.TypeOf(object).String(), object.GetName())
	if err == nil {
		a.Locked(func() {
			a.writes++
			err = edit(a.store.get(object, client.ObjectKeyFromObject(object)))
		})
	}
	return err
}

func (a api) keep(next, answer client.Object) error {
	a.put(next)
	copyInto(answer, next)
	return nil
}

func (a api) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	return a.write(object, func(stored client.Object) error {
		if stored != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
		}
		return a.keep(object.DeepCopyObject().(client.Object), object)
	})
}

func (a api) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	return a.write(object, func(stored client.Object) error {
		return a.replace(stored, object.DeepCopyObject().(client.Object), object)
	})
}

func (a api) replace(stored, next, answer client.Object) error {
	switch {
	case stored == nil:
		return notFound(next.GetName())
	case stored.GetUID() != next.GetUID() || stored.GetResourceVersion() != next.GetResourceVersion():
		return conflict(next.GetName())
	}
	return a.keep(next, answer)
}

func (a api) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	changes, err := patch.Data(object)
	return errors.Join(err, a.write(object, func(stored client.Object) error {
		if stored == nil {
			return notFound(object.GetName())
		}
		text, err := patched(stored, patch.Type(), changes)
		next := reflect.New(reflect.TypeOf(stored).Elem()).Interface().(client.Object)
		if err = errors.Join(err, json.Unmarshal(text, next)); err != nil {
			return err
		}
		return a.replace(stored, next, object)
	}))
}

func patched(object client.Object, kind types.PatchType, changes []byte) ([]byte, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if kind == types.MergePatchType {
		return jsonpatch.MergePatch(text, changes)
	}
	operations, err := jsonpatch.DecodePatch(changes)
	if err != nil {
		return nil, err
	}
	return operations.Apply(text)
}

type statusWriter struct {
	client.SubResourceWriter
	api api
}

func (a api) Status() client.SubResourceWriter { return statusWriter{api: a} }

func (s statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.api.Patch(ctx, object, patch)
}

// Apply replaces all that is not the API server's own, since nobody else edits what Drover applies.
func (a api) Apply(_ context.Context, configuration runtime.ApplyConfiguration, _ ...client.ApplyOption) error {
	given := configuration.(client.Object)
	text, err := json.Marshal(given)
	blank, kindErr := scheme().New(given.GetObjectKind().GroupVersionKind())
	if err = errors.Join(err, kindErr, json.Unmarshal(text, blank)); err != nil {
		return err
	}
	next := blank.(client.Object)
	return a.write(next, func(stored client.Object) error {
		if a.complete(next, stored); stored == nil || !equality.Semantic.DeepEqual(next, stored) {
			if _, counts := next.(*appsv1.StatefulSet); counts {
				next.SetGeneration(next.GetGeneration() + 1)
			}
			a.put(next)
		}
		given.SetUID(next.GetUID())
		given.SetGeneration(next.GetGeneration())
		given.SetResourceVersion(next.GetResourceVersion())
		return nil
	})
}

func (a api) complete(next, stored client.Object) {
	if stored != nil {
		next.SetUID(stored.GetUID())
		next.SetGeneration(stored.GetGeneration())
		next.SetResourceVersion(stored.GetResourceVersion())
		next.SetCreationTimestamp(stored.GetCreationTimestamp())
	}
	switch next := next.(type) {
	case *appsv1.StatefulSet:
		if stored != nil {
			next.Status = stored.(*appsv1.StatefulSet).Status
		}
	case *corev1.Service:
		if stored != nil {
			next.Spec.ClusterIP = stored.(*corev1.Service).Spec.ClusterIP
		} else if a.serial++; next.Spec.ClusterIP == "" {
			next.Spec.ClusterIP = fmt.Sprintf("%s%d.%d", servicePrefix, a.serial>>8, a.serial&0xff)
		}
	}
}

func (a api) Delete(_ context.Context, object client.Object, given ...client.DeleteOption) error {
	options := new(client.DeleteOptions).ApplyOptions(given)
	return a.write(object, func(stored client.Object) error {
		switch c := a.clusterIn(object.GetNamespace()); {
		case stored == nil:
			return notFound(object.GetName())
		case stored.GetUID() != *options.Preconditions.UID:
			return conflict(object.GetName())
		case reflect.TypeOf(stored) == reflect.TypeFor[*corev1.Pod]():
			c.droverDeletesPod(c.pod(object.GetName()), options.GracePeriodSeconds)
		case reflect.TypeOf(stored) == reflect.TypeFor[*corev1.PersistentVolumeClaim]():
			c.droverDeletesClaim(find(c.claims, func(claim *Volume) bool { return claim.key().Name == object.GetName() }))
		default:
			a.drop(stored)
		}
		return nil
	})
}
