package gluster

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// serves reports whether a PersistentVolume is a directory of this pool.
func serves(owner workload.Owner, volume *corev1.PersistentVolume) bool {
	source := volume.Spec.CSI
	if source == nil || source.Driver != share.Driver {
		return false
	}
	handle, err := share.ParseHandle(source.VolumeHandle)
	return err == nil && handle.Pool == poolOf(owner)
}

func poolOf(owner workload.Owner) share.Pool {
	return share.Pool{Namespace: owner.Namespace, Name: owner.Name}
}

func mounterSelector(owner workload.Owner) map[string]string {
	return map[string]string{share.MounterLabel: owner.Name}
}

func (b *blueprint) Class(site *engine.Site) *storagev1.StorageClass {
	class := &storagev1.StorageClass{
		ObjectMeta:  site.Lasting(cmp.Or(b.spec.StorageClass.Name, site.Namespace+"-"+site.Name)),
		Provisioner: share.Driver, Parameters: map[string]string{share.PoolParameter: poolOf(site.Owner).String()},
		ReclaimPolicy:        new(cmp.Or(b.spec.StorageClass.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)),
		AllowVolumeExpansion: new(true), VolumeBindingMode: new(storagev1.VolumeBindingImmediate),
	}
	class.Namespace, class.Annotations = "", map[string]string{defaultClassAnnotation: strconv.FormatBool(b.spec.StorageClass.Default)}
	return class
}

// Mounters never restart by Drover's doing, since the open files of all pods on the node would die with them.
func (b *blueprint) Mounters(site *engine.Site, agent workload.Agent) (*appsv1.DaemonSet, error) {
	pod, err := site.PodTemplate(&workload.Group{
		Engine: workload.Engine{Name: "gluster-mounter", WritesToImage: true}, Storage: v1.Storage{Ephemeral: true},
		Inputs: lifecycle.PodInputs{Image: b.options.ClientImage, Resources: v1.Resources{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("96Mi"),
		}}},
	}, agent)
	if err != nil {
		return nil, err
	}
	// The labels of members would put these pods behind their Services and budget.
	pod.Labels = mounterSelector(site.Owner)
	pod.Labels[v1.LabelClusterID], pod.Labels["app.kubernetes.io/name"], pod.Labels["app.kubernetes.io/managed-by"] = site.ClusterID, "gluster-mounter", "drover"
	pod.Labels[v1.LabelAgent], pod.Spec.PriorityClassName = agent.Identity(), b.options.PriorityClass
	pod.Spec.Affinity, pod.Spec.Tolerations = nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0)), RunAsGroup: new(int64(0))}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "node", HostPath: &corev1.HostPathVolumeSource{
		Path: poolOf(site.Owner).NodeDir(b.options.KubeletDir), Type: new(corev1.HostPathDirectoryOrCreate),
	}})
	mounter := &pod.Spec.Containers[0]
	mounter.SecurityContext, mounter.LivenessProbe = &corev1.SecurityContext{Privileged: new(true)}, nil
	mounter.Env = append(mounter.Env, corev1.EnvVar{Name: share.EnvPool, Value: site.Name})
	mounter.VolumeMounts = append(mounter.VolumeMounts,
		corev1.VolumeMount{Name: "node", MountPath: share.MounterDir, MountPropagation: new(corev1.MountPropagationBidirectional)})
	return &appsv1.DaemonSet{
		ObjectMeta: site.Owned(site.BaseName()+"-mounter", ""),
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: mounterSelector(site.Owner)}, Template: *pod,
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}, RevisionHistoryLimit: new(int32(1)),
		},
	}, nil
}

// Policy is all that keeps other pods from the files of a pool with no TLS.
func (b *blueprint) Policy(site *engine.Site) *networkingv1.NetworkPolicy {
	return site.Policy(site.OperatorNamespace, workload.Clients{})
}
