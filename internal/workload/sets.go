package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
)

// StatefulSet brings a group's pods back by itself, and never restarts one: that is the planner's to decide.
func (o Owner) StatefulSet(group *Group, agent Agent) (*appsv1.StatefulSet, error) {
	template, err := o.PodTemplate(group, agent)
	if err != nil {
		return nil, err
	}
	if o.Production && !group.Crowded && len(template.Spec.TopologySpreadConstraints) == 0 {
		template.Labels[v1.LabelSpread] = "required"
		template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: o.Selector(group.Name)}, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}}
	}
	set := &appsv1.StatefulSet{
		ObjectMeta: o.Owned(o.SetName(group.Name), group.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:             new(int32(group.Members)),
			ServiceName:          o.MembersName(),
			Selector:             &metav1.LabelSelector{MatchLabels: o.Selector(group.Name)},
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			RevisionHistoryLimit: new(int32(1)),
			Template:             *template,
		},
	}
	if group.Storage.Ephemeral {
		return set, nil
	}
	claim := corev1.PersistentVolumeClaim{
		Name: dataVolume, Labels: o.lastingLabels(group.Name),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *group.Storage.Size}},
		},
	}
	if group.Storage.ClassName != "" {
		claim.Spec.StorageClassName = &group.Storage.ClassName
	}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claim}
	return set, nil
}

// Budget lets one member of a group be evicted at a time, and none while the group is fragile.
func (o Owner) Budget(group string, fragile, ephemeral bool) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: o.Owned(o.SetName(group), group),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: o.Selector(group)},
			MaxUnavailable: new(intstr.FromInt32(1)),
		},
	}
	if fragile {
		budget.Spec.MaxUnavailable = new(intstr.FromInt32(0))
	}
	// A pod that serves nothing must not block a drain, unless its data would go with it.
	if !ephemeral {
		budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return budget
}
