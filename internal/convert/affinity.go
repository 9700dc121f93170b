package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

// sourceLabels are those that the other operators put on their pods, and Drover does not.
var sourceLabels = strings.Fields(`app release role redis_setup_type app.kubernetes.io/instance apps.kubeblocks.io/component-name
	elasticsearch.k8s.elastic.co/cluster-name elasticsearch.k8s.elastic.co/statefulset-name opster.io/opensearch-cluster opster.io/opensearch-nodepool`)

func (d *draft) affinity(from *field) *corev1.Affinity {
	affinity := decode[*corev1.Affinity](from)
	if affinity == nil {
		return nil
	}
	retarget := func(from *field, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			d.retarget(from, term.LabelSelector)
		}
		for _, term := range preferred {
			d.retarget(from, term.PodAffinityTerm.LabelSelector)
		}
	}
	if near := affinity.PodAffinity; near != nil {
		retarget(from.at("podAffinity"), near.RequiredDuringSchedulingIgnoredDuringExecution, near.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if apart := affinity.PodAntiAffinity; apart != nil {
		retarget(from.at("podAntiAffinity"), apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return affinity
}

func (d *draft) spread(from *field) []corev1.TopologySpreadConstraint {
	constraints := decode[[]corev1.TopologySpreadConstraint](from)
	for _, constraint := range constraints {
		d.retarget(from, constraint.LabelSelector)
	}
	return constraints
}

// retarget points a selector of the source's own pods at Drover's. Left as it is, it would match nothing.
func (d *draft) retarget(from *field, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	var values []string
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if slices.Contains(sourceLabels, key) {
			values = append(values, selector.MatchLabels[key])
		}
	}
	for _, rule := range selector.MatchExpressions {
		if slices.Contains(sourceLabels, rule.Key) && rule.Operator == metav1.LabelSelectorOpIn {
			values = append(values, rule.Values...)
		}
	}
	group, ours := "", len(values) > 0
	for _, value := range values {
		named, known := d.groups[value]
		group, ours = cmp.Or(named, group), ours && known
	}
	if !ours {
		from.guess("a selector is kept as it is; if it means this cluster's own pods, select the label " + v1.LabelCluster)
		return
	}
	*selector = metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelKind: d.driver.Kind, v1.LabelCluster: d.cluster.GetName()}}
	target := "all pods of the new cluster"
	if group != "" {
		selector.MatchLabels[v1.LabelGroup], target = group, "the new cluster's group "+group
	}
	from.guess("a selector of the source's pods now selects " + target)
}
