package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

// +kubebuilder:rbac:groups=drover.dev,resources=glusterpools,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumes,verbs=list;watch

const (
	// volumesFinalizer holds a deleted cluster while it serves volumes.
	volumesFinalizer = "drover.dev/volumes"
	// labelNamespace completes the labels of a cluster's object that has no namespace.
	labelNamespace = "drover.dev/namespace"
	volumesNamed   = 10
)

// serveVolumes is the part of a pass for a cluster that serves volumes to other pods.
func (p *pass) serveVolumes(ctx context.Context, found *objects) error {
	server, serves := p.spec.Blueprint.(engine.VolumeServer)
	if !serves {
		return nil
	}
	volumes, err := p.servedVolumes(ctx, p.cache, p.site.Owner)
	if err != nil {
		return err
	}
	p.site.Serving.Volumes = len(volumes)
	p.site.Serving.Users = func(ctx context.Context) ([]string, error) { return p.claimUsers(ctx, volumes) }
	for _, volume := range volumes {
		p.site.Serving.Promised += volume.Spec.Capacity.Storage().Value()
	}
	if p.cluster.GetDeletionTimestamp() != nil {
		p.findings = append(p.findings, volumesRemain(volumes))
	} else if err := p.setFinalizer(ctx, p.cluster, controllerutil.AddFinalizer); err != nil {
		return err
	}
	if !p.record.Stopped {
		p.findMounters(found)
	}
	p.served = served{volumes, readyMounters(found)}

	work := batch{func() error { return p.applyClass(ctx, server.Class(&p.site)) }}
	if !p.desired.Paused {
		work.add(func() error {
			mounters, err := server.Mounters(&p.site, p.Agent)
			if err != nil {
				return err
			}
			if p.record.Stopped { // No node has this label.
				mounters.Spec.Template.Spec.NodeSelector["drover.dev/stopped"] = "true"
			}
			return applyNamed[appsv1.DaemonSet](ctx, p, mounters)
		})
	}
	for _, err := range work.run() {
		p.findings = append(p.findings, findingOf(err))
	}
	return nil
}

// applyNamed is apply for a kind that the pass does not list.
func applyNamed[Item any, Pointer pointerTo[Item]](ctx context.Context, p *pass, wanted Pointer) error {
	existing := Pointer(new(Item))
	if err := p.cache.Get(ctx, client.ObjectKeyFromObject(wanted), existing); client.IgnoreNotFound(err) != nil {
		return err
	}
	if existing.GetLabels()[v1.LabelClusterID] != p.site.ClusterID {
		existing = nil
	}
	return apply(ctx, p, wanted, existing)
}

// findMounters has a finding unless some mounter is ready. One broken node is for its own pods to report.
func (p *pass) findMounters(found *objects) {
	var ready, running []string
	why := "none has started"
	p.site.Serving.ReadyMounters = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(found.pods)) {
		pod := found.pods[name]
		if !isMounter(pod) {
			continue
		}
		if pod.Labels[v1.LabelAgent] != p.Agent.Identity() {
			p.site.Serving.OutdatedMounter = &metav1.ObjectMeta{Name: name, UID: pod.UID}
		}
		switch described := describePod(pod); {
		case described.Terminating:
		case described.Ready:
			ready, p.site.Serving.ReadyMounters[described.IP] = append(ready, described.IP), name
		case described.Running:
			running, why = append(running, described.IP), "see the log of "+name
		case podObstacle(pod) != nil:
			why = name + ": " + podObstacle(pod).Message
		}
	}
	p.site.Serving.Mounters = slices.Concat(ready, running)
	if len(ready) == 0 {
		p.findings = append(p.findings, *lifecycle.Findingf(v1.ReasonNotServing, "no mounter pod has the volume mounted: %s", why))
	}
}

// applyClass keeps one StorageClass. Most of a class cannot change, so it is made anew, which its volumes do not notice.
func (p *pass) applyClass(ctx context.Context, wanted *storagev1.StorageClass) error {
	wanted.Labels[labelNamespace] = p.site.Namespace
	own, err := classesOf(ctx, p.cache, p.site.Owner)
	if err != nil {
		return err
	}
	var existing *storagev1.StorageClass
	if at := slices.IndexFunc(own, func(class *storagev1.StorageClass) bool { return class.Name == wanted.Name }); at >= 0 {
		existing, p.site.Serving.Class = own[at], wanted.Name
		own = slices.Delete(own, at, at+1)
	}
	switch {
	case p.desired.Paused:
		return nil
	case existing == nil:
		return p.createClass(ctx, wanted)
	case *existing.ReclaimPolicy != *wanted.ReclaimPolicy:
		return cmp.Or(p.remove(ctx, existing), stillThere("StorageClass", wanted.Name))
	}
	// A class under an earlier name goes only now that the new one exists.
	for _, class := range own {
		err = errors.Join(err, p.remove(ctx, class))
	}
	return errors.Join(err, apply(ctx, p, wanted, existing))
}

// createClass does not apply, which would take over a class that another pool has made in the same moment.
func (p *pass) createClass(ctx context.Context, wanted *storagev1.StorageClass) error {
	var other storagev1.StorageClass
	switch err := p.cache.Get(ctx, client.ObjectKeyFromObject(wanted), &other); {
	case err == nil && other.Labels[v1.LabelClusterID] != p.site.ClusterID:
		return lifecycle.Findingf(v1.ReasonNameTaken, "StorageClass %s exists, and Drover did not make it for this pool; choose another in storageClass.name", wanted.Name).
			With(v1.Remedy{Action: v1.ActionEditSpec, When: "Choose another storageClass.name"}).Err()
	case client.IgnoreNotFound(err) != nil:
		return err
	}
	err := client.IgnoreAlreadyExists(p.kube.Create(ctx, wanted, client.FieldOwner(fieldManager)))
	return cmp.Or(err, blocked(v1.ReasonConfiguring, "creating StorageClass %s", wanted.Name))
}

func classesOf(ctx context.Context, from client.Reader, owner workload.Owner) ([]*storagev1.StorageClass, error) {
	var classes storagev1.StorageClassList
	labels := owner.Selector("")
	labels[labelNamespace] = owner.Namespace
	err := from.List(ctx, &classes, client.MatchingLabels(labels))
	return slices.Collect(maps.Values(byName(classes.Items))), err
}

func (r *reader) servedVolumes(ctx context.Context, from client.Reader, owner workload.Owner) (served []*corev1.PersistentVolume, err error) {
	var volumes corev1.PersistentVolumeList
	err = from.List(ctx, &volumes, client.UnsafeDisableDeepCopy)
	for i := range volumes.Items {
		if r.driver.Serves(owner, &volumes.Items[i]) {
			served = append(served, &volumes.Items[i])
		}
	}
	return served, err
}

func volumesRemain(volumes []*corev1.PersistentVolume) lifecycle.Finding {
	var names []string
	for _, volume := range volumes {
		name := volume.Name
		if claim := volume.Spec.ClaimRef; claim != nil {
			name = fmt.Sprintf("%s (claim %s/%s)", name, claim.Namespace, claim.Name)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	if more := len(names) - volumesNamed; more > 0 {
		names = append(names[:volumesNamed], fmt.Sprintf("and %d more", more))
	}
	return *lifecycle.Findingf(v1.ReasonVolumesRemain, "the pool has been deleted, and goes on serving until its volumes are deleted too: %s", strings.Join(names, ", "))
}

// release lets a deleted cluster go once it serves no volume. It reports whether the cluster must run on.
func (r *reconciler) release(ctx context.Context, cluster v1.Cluster) (held bool, err error) {
	if !controllerutil.ContainsFinalizer(cluster, volumesFinalizer) {
		return false, nil
	}
	owner := r.ownerOf(client.ObjectKeyFromObject(cluster))
	for _, from := range []client.Reader{r.cache, r.live} {
		if volumes, err := r.servedVolumes(ctx, from, owner); err != nil || len(volumes) > 0 {
			return true, err
		}
	}
	classes, err := classesOf(ctx, r.live, owner)
	for _, class := range classes {
		err = errors.Join(err, r.remove(ctx, class))
	}
	if err != nil {
		return true, err
	}
	return false, client.IgnoreNotFound(r.setFinalizer(ctx, cluster, controllerutil.RemoveFinalizer))
}

func (w *writer) setFinalizer(ctx context.Context, cluster v1.Cluster, change func(client.Object, string) bool) error {
	changed := cluster.DeepCopyObject().(client.Object)
	if !change(changed, volumesFinalizer) {
		return nil
	}
	return w.kube.Patch(ctx, changed, client.MergeFromWithOptions(cluster, client.MergeFromWithOptimisticLock{}))
}
