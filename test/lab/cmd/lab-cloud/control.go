//go:build linux

package main

import (
	"context"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// control calls handle with a copy of each object that appears or changes, one at a time, and retries failures.
func control[T runtime.Object](
	ctx context.Context, client corev1client.CoreV1Interface, resource string, kind T, handle func(context.Context, T) error,
) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    enqueue,
			UpdateFunc: func(_, object any) { enqueue(object) },
		},
	})
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, queue.ShutDown)

	for key, stopped := queue.Get(); !stopped; key, stopped = queue.Get() {
		object, exists, err := store.GetByKey(key)
		if exists {
			err = handle(ctx, object.(T).DeepCopyObject().(T))
		}
		if err != nil {
			log.Printf("%s %s: %v", resource, key, err)
			queue.AddRateLimited(key)
		} else {
			queue.Forget(key)
		}
		queue.Done(key)
	}
}
