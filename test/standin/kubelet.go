//go:build linux

package standin

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/test/harness"
)

// Kubelet gives each StatefulSet its claims and running pods, and each pod an agent on a loopback address of its own.
type Kubelet struct {
	plane    *Plane
	newAgent func(*corev1.Pod) *channel.Server
	sets     cache.Store
	queue    workqueue.TypedRateLimitingInterface[string]

	mutex  sync.Mutex
	lastIP netip.Addr
	agents map[string]net.Listener
}

// noFinalizers stands in for the controllers that would remove them.
var noFinalizers = client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))

// RunKubelet runs until the test ends.
func (p *Plane) RunKubelet(t *testing.T, newAgent func(*corev1.Pod) *channel.Server) *Kubelet {
	t.Helper()
	factory := informers.NewSharedInformerFactory(p.core, 0)
	informer, pods := factory.Apps().V1().StatefulSets().Informer(), factory.Core().V1().Pods().Informer()
	k := &Kubelet{
		plane: p, newAgent: newAgent, sets: informer.GetStore(), queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()),
		lastIP: netip.MustParseAddr("127.1.0.0"), agents: map[string]net.Listener{},
	}
	changed := func(set any) { k.queue.Add(set.(*appsv1.StatefulSet).Name) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, set any) { changed(set) }})
	harness.Must(t, err)
	_, err = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: k.podDeleted})
	harness.Must(t, err)
	var workers sync.WaitGroup
	workers.Go(func() { pods.RunWithContext(t.Context()) })
	workers.Go(func() { informer.RunWithContext(t.Context()) })
	for range 8 {
		workers.Go(func() { k.work(t.Context()) })
	}
	t.Cleanup(func() {
		k.queue.ShutDown()
		workers.Wait()
		for _, listener := range k.agents {
			_ = listener.Close()
		}
	})
	return k
}

func (k *Kubelet) work(ctx context.Context) {
	for name, ended := k.queue.Get(); !ended; name, ended = k.queue.Get() {
		if set, exists, _ := k.sets.GetByKey(Namespace + "/" + name); exists && k.fill(ctx, set.(*appsv1.StatefulSet).DeepCopy()) != nil {
			k.queue.AddRateLimited(name)
		}
		k.queue.Done(name)
	}
}

func (k *Kubelet) fill(ctx context.Context, set *appsv1.StatefulSet) error {
	if set.DeletionTimestamp != nil { // As the garbage collector does, once it has orphaned the pods.
		return client.IgnoreNotFound(k.plane.Kube.Patch(ctx, set, noFinalizers))
	}
	for ordinal := 0; ; ordinal++ {
		name := set.Name + "-" + strconv.Itoa(ordinal)
		k.mutex.Lock()
		running := k.agents[name] != nil
		k.mutex.Unlock()
		var err error
		if wanted := ordinal < int(*set.Spec.Replicas); wanted && !running {
			err = k.startPod(ctx, set, name, nodes[ordinal%len(nodes)])
		} else if !wanted && running {
			err = client.IgnoreNotFound(k.DeletePod(ctx, name))
		} else if !wanted {
			break
		}
		if err != nil {
			return err
		}
	}
	if set.Status.ObservedGeneration == set.Generation {
		return nil
	}
	set.Status.ObservedGeneration = set.Generation
	return k.plane.Kube.Status().Update(ctx, set)
}

func (k *Kubelet) startPod(ctx context.Context, set *appsv1.StatefulSet, name, node string) error {
	kube, pod := k.plane.Kube, &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Spec.TerminationGracePeriodSeconds = Namespace, name, node, new(int64(0))
	var keys corev1.Secret
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			if err := kube.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: volume.Secret.SecretName}, &keys); err != nil {
				return err
			}
		}
	}
	for _, claim := range set.DeepCopy().Spec.VolumeClaimTemplates {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		claim.Namespace, claim.Name, claim.Spec.VolumeName = Namespace, claim.Name+"-"+name, name
		if err := cmp.Or(client.IgnoreAlreadyExists(kube.Create(ctx, &claim)), kube.Patch(ctx, &claim, noFinalizers)); err != nil {
			return err
		}
	}
	ip, listener, err := k.listen(name)
	if err != nil {
		return err
	}
	go func(agent *channel.Server) { _ = agent.Serve(listener, keys.Data[protocol.KeyEntry]) }(k.newAgent(pod))
	if err = kube.Create(ctx, pod); err == nil {
		pending := pod.DeepCopy()
		pod.Status = runningStatus(pod, ip)
		err = kube.Status().Patch(ctx, pod, client.MergeFrom(pending))
	}
	if err != nil { // The next attempt starts afresh.
		_ = k.DeletePod(ctx, name)
		k.podDeleted(pod)
	}
	return err
}

func (k *Kubelet) listen(pod string) (string, net.Listener, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.lastIP = k.lastIP.Next()
	listener, err := net.Listen("tcp", netip.AddrPortFrom(k.lastIP, protocol.Port).String())
	if err == nil {
		k.agents[pod] = listener
	}
	return k.lastIP.String(), listener, err
}

// runningStatus is as large as a kubelet's, since the operator's cache holds it.
func runningStatus(pod *corev1.Pod, ip string) corev1.PodStatus {
	status := corev1.PodStatus{Phase: corev1.PodRunning, PodIP: ip, QOSClass: pod.Status.QOSClass, StartTime: new(metav1.Now())}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
	describe := func(container corev1.Container, state corev1.ContainerState) []corev1.ContainerStatus {
		id := fmt.Sprintf("%x", pod.UID)
		return []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, ImageID: "sha256:" + id, ContainerID: "containerd://" + id, Ready: true, State: state}}
	}
	status.InitContainerStatuses = describe(pod.Spec.InitContainers[0], corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}})
	status.ContainerStatuses = describe(pod.Spec.Containers[0], corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	return status
}

// DeletePod makes way for a successor, which has a new address and a new agent.
func (k *Kubelet) DeletePod(ctx context.Context, name string) error {
	return k.plane.Kube.Delete(ctx, &corev1.Pod{Namespace: Namespace, Name: name})
}

func (k *Kubelet) podDeleted(pod any) {
	id, _ := cache.DeletionHandlingObjectToName(pod)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if listener := k.agents[id.Name]; listener != nil {
		_ = listener.Close()
	}
	delete(k.agents, id.Name)
	k.queue.Add(id.Name[:strings.LastIndexByte(id.Name, '-')])
}
