package workload

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
)

// Policy opens the client ports and the probes to all, the agents to the operator, and everything to the cluster's own pods.
func (o Owner) Policy(operatorNamespace string, clientPorts ...int32) *networkingv1.NetworkPolicy {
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
	return &networkingv1.NetworkPolicy{
		ObjectMeta: o.Owned(o.BaseName(), ""),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *own, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{From: []networkingv1.NetworkPolicyPeer{{PodSelector: own}}},
				{From: []networkingv1.NetworkPolicyPeer{operator}, Ports: ports(protocol.Port)},
				{Ports: ports(append([]int32{protocol.ProbePort}, clientPorts...)...)},
			},
		},
	}
}
