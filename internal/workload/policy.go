package workload

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
)

// Clients are those who may reach the client ports. With no callers, that is anyone.
type Clients struct {
	Ports   []int32
	Callers []v1.Caller
}

// Policy opens the probes to all, the client ports to the clients, those and the agents to the operator, and everything to the cluster's own pods.
func (o Owner) Policy(operatorNamespace string, clients Clients) *networkingv1.NetworkPolicy {
	ports := func(numbers ...int32) (ports []networkingv1.NetworkPolicyPort) {
		for _, number := range numbers {
			ports = append(ports, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(number))})
		}
		return ports
	}
	labelled := func(name, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{name: value}}
	}
	own := labelled(v1.LabelClusterID, o.ClusterID)
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: labelled(corev1.LabelMetadataName, operatorNamespace), PodSelector: labelled("app.kubernetes.io/name", "drover"),
	}
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: o.Owned(o.BaseName(), ""),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *own, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{From: []networkingv1.NetworkPolicyPeer{{PodSelector: own}}},
				{From: []networkingv1.NetworkPolicyPeer{operator}, Ports: ports(append([]int32{protocol.Port}, clients.Ports...)...)},
				{Ports: ports(protocol.ProbePort)},
			},
		},
	}
	admitted := networkingv1.NetworkPolicyIngressRule{Ports: ports(clients.Ports...)}
	for _, caller := range clients.Callers {
		peer := networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: caller.CIDR}}
		if caller.CIDR == "" {
			peer = networkingv1.NetworkPolicyPeer{
				NamespaceSelector: labelled(corev1.LabelMetadataName, caller.Namespace), PodSelector: &metav1.LabelSelector{MatchLabels: caller.PodLabels},
			}
		}
		admitted.From = append(admitted.From, peer)
	}
	if len(clients.Ports) > 0 { // A rule with no ports would open them all.
		policy.Spec.Ingress = append(policy.Spec.Ingress, admitted)
	}
	return policy
}
