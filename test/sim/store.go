package sim

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// store is the API server's objects, by type and in the order of their names. Neither an object nor a list is changed in place,
// so a copy of the map is a moment's view.
type store map[reflect.Type][]client.Object

func (s store) search(kind client.Object, key types.NamespacedName) (at int, found bool) {
	return slices.BinarySearchFunc(s[reflect.TypeOf(kind)], key, func(object client.Object, key types.NamespacedName) int {
		return cmp.Or(cmp.Compare(object.GetNamespace(), key.Namespace), cmp.Compare(object.GetName(), key.Name))
	})
}

// get returns nil if there is none.
func (s store) get(kind client.Object, key types.NamespacedName) client.Object {
	if at, found := s.search(kind, key); found {
		return s[reflect.TypeOf(kind)][at]
	}
	return nil
}

func get[Kind client.Object](s store, key types.NamespacedName) (object Kind) {
	object, _ = s.get(object, key).(Kind)
	return object
}

func all[Kind client.Object](s store, namespace string) (objects []Kind) {
	for _, object := range s[reflect.TypeFor[Kind]()] {
		if object.GetNamespace() == namespace {
			objects = append(objects, object.(Kind))
		}
	}
	return objects
}

func (s store) view() store { return maps.Clone(s) }

// put stores an object, which the caller gives up.
func (w *World) put(object client.Object) {
	if object.GetUID() == "" {
		object.SetUID(types.UID(w.NewID("uid-")))
		object.SetCreationTimestamp(metav1.Now())
	}
	object.SetResourceVersion(w.NewID(""))
	kind, key := reflect.TypeOf(object), client.ObjectKeyFromObject(object)
	before := w.store.get(object, key)
	if at, found := w.store.search(object, key); found {
		w.store[kind] = slices.Replace(slices.Clone(w.store[kind]), at, at+1, object)
	} else {
		w.store[kind] = slices.Insert(slices.Clone(w.store[kind]), at, object)
	}
	w.announce(key.Namespace, before, object)
}

func (w *World) drop(object client.Object) {
	if at, found := w.store.search(object, client.ObjectKeyFromObject(object)); found {
		kind := reflect.TypeOf(object)
		w.store[kind] = slices.Delete(slices.Clone(w.store[kind]), at, at+1)
		w.announce(object.GetNamespace(), object, nil)
	}
}

// announce stands for a watch. What has no namespace concerns every cluster.
func (w *World) announce(namespace string, before, now client.Object) {
	for _, c := range w.clusters {
		if namespace == "" || namespace == c.namespace {
			c.heard(before, now)
		}
	}
}

// change edits a copy of an object, and stores that.
func change[Kind client.Object](w *World, key types.NamespacedName, edit func(Kind)) {
	next := get[Kind](w.store, key).DeepCopyObject().(Kind)
	edit(next)
	w.put(next)
}
