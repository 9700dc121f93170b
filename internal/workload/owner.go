// Package workload renders the Kubernetes objects that all engines share. It is pure.
package workload

import (
	"cmp"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
)

// Owner is the cluster that objects are made for.
type Owner struct {
	Kind, Namespace, Name string
	// Suffix follows Name in the names of objects. It is the kind in lower case when empty.
	Suffix    string
	UID       types.UID
	ClusterID string
	// Production means that the cluster has the defaults of today, and not those of the first release.
	Production bool
}

// BaseName names the client Service and the binding Secret, and starts the names of the cluster's other single objects.
func (o Owner) BaseName() string { return o.Name + "-" + cmp.Or(o.Suffix, strings.ToLower(o.Kind)) }

// RecordName names the ConfigMap with the record.
func (o Owner) RecordName() string { return o.BaseName() + "-record" }

// KeysName names the Secret with the cluster's key and password.
func (o Owner) KeysName() string { return o.BaseName() + "-keys" }

// MembersName names the headless Service.
func (o Owner) MembersName() string { return o.BaseName() + "-members" }

// SetName names a group's StatefulSet and disruption budget.
func (o Owner) SetName(group string) string { return o.Name + "-" + group }

// ClaimName names a member's volume claim.
func ClaimName(member string) string { return dataVolume + "-" + member }

// MemberOfClaim is the inverse of ClaimName.
func MemberOfClaim(claim string) string { return strings.TrimPrefix(claim, dataVolume+"-") }

// Selector matches the cluster's pods, or those of one group if that is not empty.
func (o Owner) Selector(group string) map[string]string {
	selector := map[string]string{v1.LabelKind: o.Kind, v1.LabelCluster: o.Name}
	if group != "" {
		selector[v1.LabelGroup] = group
	}
	return selector
}

// Labels go on every object of the cluster, or of one group if that is not empty.
func (o Owner) Labels(group string) map[string]string {
	labels := map[string]string{
		v1.LabelClusterID:              o.ClusterID,
		"app.kubernetes.io/name":       strings.ToLower(o.Kind),
		LabelInstance:                  o.Name,
		"app.kubernetes.io/managed-by": "drover",
	}
	if maps.Copy(labels, o.Selector(group)); o.Production {
		labels[v1.LabelDefaults] = v1.ProductionDefaults
	}
	return labels
}

// LabelInstance is the one by which Argo CD can take an object that has no owner for its own, and prune it.
const LabelInstance = "app.kubernetes.io/instance"

func (o Owner) lastingLabels(group string) map[string]string {
	labels := o.Labels(group)
	delete(labels, LabelInstance)
	return labels
}

// Lasting is the metadata of an object that outlives the cluster, as its volumes do.
func (o Owner) Lasting(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.Namespace, Name: name, Labels: o.lastingLabels("")}
}

// Owned is the metadata of an object that goes with the cluster.
func (o Owner) Owned(name, group string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: o.Namespace, Name: name, Labels: o.Labels(group),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1.GroupVersion.String(), Kind: o.Kind, Name: o.Name, UID: o.UID, Controller: new(true),
		}},
	}
}
