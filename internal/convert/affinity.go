package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/redis/node"
)

// sourceLabels are those that the other operators put on their pods, and Drover does not.
var sourceLabels = strings.Fields(`app release role redis_setup_type app.kubernetes.io/instance apps.kubeblocks.io/component-name
	elasticsearch.k8s.elastic.co/cluster-name elasticsearch.k8s.elastic.co/statefulset-name opster.io/opensearch-cluster opster.io/opensearch-nodepool`)

func (d *draft) isSourceLabel(key string) bool {
	return slices.Contains(sourceLabels, key) || slices.Contains(d.podLabels, key)
}

func (d *draft) affinity(from *field) *corev1.Affinity {
	affinity := decode[*corev1.Affinity](from)
	if affinity == nil {
		return nil
	}
	retarget := func(from *field, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			d.retarget(from, term.LabelSelector, term.MatchLabelKeys)
		}
		for _, term := range preferred {
			d.retarget(from, term.PodAffinityTerm.LabelSelector, term.PodAffinityTerm.MatchLabelKeys)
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
		d.retarget(from, constraint.LabelSelector, constraint.MatchLabelKeys)
	}
	return constraints
}

// retarget points a selector of the source's own pods at Drover's. Left as it is, it would match nothing.
func (d *draft) retarget(from *field, selector *metav1.LabelSelector, matchKeys []string) {
	// A key that the pods lack is ignored, which would widen a rule for each shard to the whole cluster.
	if at := slices.Index(matchKeys, valkeyShardLabel); at >= 0 {
		matchKeys[at] = v1.LabelGroup
	}
	if selector == nil {
		return
	}
	var values []string
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if d.isSourceLabel(key) {
			values = append(values, selector.MatchLabels[key])
		}
	}
	for _, rule := range selector.MatchExpressions {
		if d.isSourceLabel(rule.Key) && rule.Operator == metav1.LabelSelectorOpIn {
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
	*selector = *d.selector(group)
	target := "all pods of the new cluster"
	if group != "" {
		target = "the new cluster's group " + group
	}
	from.guess("a selector of the source's pods now selects " + target)
}

// selector picks the new cluster's pods of a group, or all for "".
func (d *draft) selector(group string) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelKind: d.driver.Kind, v1.LabelCluster: d.cluster.GetName()}}
	if group != "" {
		selector.MatchLabels[v1.LabelGroup] = group
	}
	return selector
}

// keepApart lets no two pods of a group share a domain. A mere preference needs no rule, since Drover spreads pods itself.
func (p *pod) keepApart(group, topologyKey string) {
	p.Spec.Affinity = cmp.Or(p.Spec.Affinity, &corev1.Affinity{})
	term := corev1.PodAffinityTerm{LabelSelector: p.draft.selector(group), TopologyKey: topologyKey}
	p.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
}

// spreadLike is for Sentinels, which inherit the members' template. A rule that keeps members apart would keep
// Sentinels away from the members' nodes, so it is turned on the Sentinels themselves.
func (p *pod) spreadLike(members *pod) {
	theirs, ours := cmp.Or(members.Spec.Affinity, &corev1.Affinity{}), cmp.Or(p.Spec.Affinity, &corev1.Affinity{})
	if theirs.PodAntiAffinity == nil || ours.PodAntiAffinity != nil {
		return
	}
	terms := theirs.PodAntiAffinity.DeepCopy().RequiredDuringSchedulingIgnoredDuringExecution
	for _, term := range terms {
		if term.LabelSelector != nil && term.LabelSelector.MatchLabels[v1.LabelCluster] == p.draft.cluster.GetName() {
			term.LabelSelector.MatchLabels[v1.LabelGroup] = node.SentinelGroup
			ours.PodAntiAffinity, p.Spec.Affinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}, ours
		}
	}
}
