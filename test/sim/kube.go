package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const storageClass = "standard"

// Place is a member's place in its group. A DaemonSet's pod has no group.
type Place struct {
	Cluster     *Cluster
	Name, Group string
	Ordinal     int
}

// Pod is a pod, whether or not the API server still has it.
type Pod struct {
	Place
	IP      string
	Release lifecycle.Release
	// Node and Volume are nil until it is scheduled.
	Node   *Node
	Volume *Volume
	// Abandoned means that it is gone from the API server. After a deletion by force it runs on until its node hears of that.
	Abandoned bool

	template *corev1.PodTemplateSpec
	// container is nil while none runs.
	container *container
	// killAt is 0 until the pod is deleted.
	startAt, killAt time.Duration
	// endedAt is when its kubelet last saw a container end.
	endedAt time.Time
	shown   podStatus
}

// Terminating reports whether the pod has been deleted.
func (p *Pod) Terminating() bool { return p.killAt != 0 || p.Abandoned }

// Ready is the last answer to its readiness probe.
func (p *Pod) Ready() bool { return p.container != nil && p.container.ready.Load() }

func (p *Pod) engine() *corev1.Container { return &p.template.Spec.Containers[0] }

// Volume is a claim, and the disk behind it.
type Volume struct {
	Place
	Disk *Disk
	// Source is the volume that this one was copied from, if any.
	Source *Volume

	size        int64
	class       string
	terminating bool
	// home is the only node that can mount it, if there is such a one. user is the container that last did.
	home *Node
	user *container
	// givenUp means that its end is not held against Drover, whatever it holds.
	givenUp bool
	// doomedAt is when Drover saw what made it give the volume up. A fault may take the other copies after that.
	doomedAt time.Duration
	// heldByPod means that the pass under way saw it deleted, and kept only by a pod that serves.
	heldByPod bool
}

// Condemned reports whether it is too late to keep the volume, should a fault now destroy the other copies.
func (v *Volume) Condemned() bool { return v.terminating }

func (v *Volume) key() types.NamespacedName { return v.Cluster.key(workload.ClaimName(v.Name)) }

func (c *Cluster) pod(name string) *Pod {
	return find(c.pods, func(pod *Pod) bool { return pod.Name == name })
}

func (c *Cluster) claim(name string) *Volume {
	return find(c.claims, func(claim *Volume) bool { return claim.Name == name })
}

func (w *World) addStorageClass() {
	w.put(&storagev1.StorageClass{Name: storageClass, AllowVolumeExpansion: new(true)})
	w.put(&storagev1.StorageClass{Name: fixedClass})
}

// runWorkloads is the controllers of StatefulSets and DaemonSets. A DaemonSet has one pod, wherever that can run.
func (c *Cluster) runWorkloads() {
	wanted, owned := map[string]bool{}, map[string]bool{"": true}
	for _, set := range all[*appsv1.StatefulSet](c.store, c.namespace) {
		owned[set.Labels[v1.LabelGroup]] = true
		for ordinal := range int(*set.Spec.Replicas) {
			place := Place{c, set.Name + "-" + strconv.Itoa(ordinal), set.Labels[v1.LabelGroup], ordinal}
			if wanted[place.Name] = true; c.claim(place.Name) == nil {
				c.addClaim(&Volume{Place: place, Disk: newDisk(c.NewID("volume"))}, set.Spec.VolumeClaimTemplates[0].DeepCopy())
			}
			if c.pod(place.Name) == nil && !c.claim(place.Name).terminating {
				c.addPod(place, &set.Spec.Template, "StatefulSet")
			}
		}
		if set.Status.ObservedGeneration != set.Generation {
			change(c.World, c.key(set.Name), func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration = set.Generation })
		}
	}
	for _, set := range all[*appsv1.DaemonSet](c.store, c.namespace) {
		if wanted[set.Name] = true; c.pod(set.Name) == nil {
			c.addPod(Place{Cluster: c, Name: set.Name}, &set.Spec.Template, "DaemonSet")
		} else if pod := c.pod(set.Name); pod.Node != nil && pod.Node.shown.silent {
			c.deletePod(pod, true)
		}
	}
	for _, pod := range slices.Clone(c.pods) {
		if !wanted[pod.Name] && owned[pod.Group] { // Drover deletes a StatefulSet that has pods only so as to orphan them.
			c.deletePod(pod, false)
		}
	}
}

func (c *Cluster) addClaim(volume *Volume, claim *corev1.PersistentVolumeClaim) {
	volume.class = *cmp.Or(claim.Spec.StorageClassName, new(storageClass))
	claim.Namespace, claim.Name, claim.Spec.StorageClassName = c.namespace, volume.key().Name, new(volume.class)
	c.claims = append(c.claims, volume)
	c.put(claim)
}

func (c *Cluster) addPod(place Place, template *corev1.PodTemplateSpec, owner string) {
	pod := &Pod{Place: place, template: template}
	_, pod.Release.Version, _ = strings.Cut(pod.engine().Image, ":")
	c.pods = append(c.pods, pod)
	c.Notef("kube", "%spod %s is created", c.label(), pod.Name)
	object := &corev1.Pod{ObjectMeta: c.meta(pod.Name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: pod.engine().Name, Resources: pod.engine().Resources}}}}
	object.Labels, object.OwnerReferences = maps.Clone(template.Labels), []metav1.OwnerReference{{Kind: owner, Controller: new(true)}}
	object.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
	c.put(object)
}

func (c *Cluster) schedule() {
	for _, pod := range c.pods {
		claim := c.claim(pod.Name)
		if pod.Node != nil || pod.Group != "" && (claim == nil || claim.terminating) {
			continue
		}
		if pod.Node = c.bestNode(pod, claim); pod.Node == nil {
			pod.show(podStatus{unschedulable: true})
			continue
		}
		pod.Volume, pod.startAt = claim, c.Now()+c.Jitter(2)
		if pod.show(podStatus{node: pod.Node.Name}); claim != nil && claim.size == 0 {
			c.bind(claim, pod.Node)
		}
	}
}

func (c *Cluster) bind(claim *Volume, node *Node) {
	volume := &corev1.PersistentVolume{Name: c.NewID("pv-")}
	if c.options.LocalVolumes {
		there := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}
		claim.home, volume.Spec.NodeAffinity = node, &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{there}}},
		}}
	}
	c.put(volume)
	change(c.World, claim.key(), func(object *corev1.PersistentVolumeClaim) {
		object.Spec.VolumeName, claim.size = volume.Name, object.Spec.Resources.Requests.Storage().Value()
		object.Status.Capacity = object.Spec.Resources.Requests
	})
	claim.Disk.resize(claim.size)
}

// bestNode spreads a group, but only by preference.
func (c *Cluster) bestNode(pod *Pod, claim *Volume) (best *Node) {
	least, careless := 0, c.Roll(8) == 7
	for _, node := range c.nodes {
		if node.shown.silent || node.shown.cordoned || claim != nil && claim.home != nil && claim.home != node {
			continue
		}
		cost := c.Roll(3)
		for _, other := range c.pods {
			if other.Node == node && other.Group == pod.Group && !careless {
				cost += 100
			} else if other.Node == node {
				cost++
			}
		}
		if best == nil || cost < least {
			best, least = node, cost
		}
	}
	return best
}

func (c *Cluster) deletePod(pod *Pod, force bool) {
	switch {
	case force || pod.Node == nil:
		pod.Abandoned = true
		c.pods = slices.DeleteFunc(c.pods, func(other *Pod) bool { return other == pod })
		c.Notef("kube", "%spod %s is gone", c.label(), pod.Name)
		c.drop(&corev1.Pod{ObjectMeta: c.meta(pod.Name)})
	case pod.killAt == 0:
		pod.killAt = c.Now() + time.Duration(*pod.template.Spec.TerminationGracePeriodSeconds)*time.Second
		c.Notef("kube", "%spod %s is terminating", c.label(), pod.Name)
		change(c.World, c.key(pod.Name), func(object *corev1.Pod) { object.DeletionTimestamp = new(metav1.Now()) })
	}
}

func (c *Cluster) deleteClaim(claim *Volume) {
	claim.terminating = true
	c.Notef("kube", "%sthe volume of %s is terminating", c.label(), claim.Name)
	change(c.World, claim.key(), func(object *corev1.PersistentVolumeClaim) { object.DeletionTimestamp = new(metav1.Now()) })
}

// releaseClaims ends the deletion of claims that no scheduled pod uses, and grows the others.
func (c *Cluster) releaseClaims() {
	for _, claim := range slices.Clone(c.claims) {
		object := get[*corev1.PersistentVolumeClaim](c.store, claim.key())
		if asked := object.Spec.Resources.Requests; claim.size != 0 && claim.class != fixedClass && asked.Storage().Value() > claim.size {
			claim.size = asked.Storage().Value()
			claim.Disk.resize(claim.size)
			change(c.World, claim.key(), func(object *corev1.PersistentVolumeClaim) { object.Status.Capacity = asked })
		}
		if claim.terminating && !slices.ContainsFunc(c.pods, func(pod *Pod) bool { return pod.Volume == claim }) {
			c.Notef("kube", "%sthe volume of %s is gone", c.label(), claim.Name)
			c.claims = slices.DeleteFunc(c.claims, func(other *Volume) bool { return other == claim })
			claim.givenUp = claim.givenUp || c.spoiltAt >= claim.doomedAt
			if c.drop(object); claim.givenUp {
				c.spoiltAt = c.Now()
			}
			c.Model.Destroy(claim, !claim.givenUp)
		}
	}
}
