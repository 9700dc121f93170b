//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type network struct {
	pods       []*corev1.Pod
	namespaces []*corev1.Namespace
	policies   []*networkingv1.NetworkPolicy
}

// rulesFor fills the chain POLICIES, which sees the first packet of each connection from one pod to another.
func (n network) rulesFor(node string) (string, error) {
	var allowed, isolated []string
	for _, policy := range n.policies {
		if err := checkSupported(policy); err != nil {
			return "", fmt.Errorf("NetworkPolicy %s/%s: %w", policy.Namespace, policy.Name, err)
		}
		for _, pod := range n.selected(policy, networkingv1.NetworkPolicyPeer{PodSelector: &policy.Spec.PodSelector}) {
			if pod.Spec.NodeName != node {
				continue
			}
			to := "-A POLICIES -d " + pod.Status.PodIP
			isolated = append(isolated, to+" -j DROP\n")
			for _, rule := range policy.Spec.Ingress {
				for _, source := range n.sources(policy, rule) {
					for _, port := range ports(rule) {
						allowed = append(allowed, to+" -s "+source+port+" -j RETURN\n")
					}
				}
			}
		}
	}
	slices.Sort(allowed)
	slices.Sort(isolated)
	return "*mangle\n:POLICIES - [0:0]\n" + strings.Join(allowed, "") + strings.Join(isolated, "") + "COMMIT\n", nil
}

// checkSupported keeps a policy from seeming to be enforced when part of it is not.
func checkSupported(policy *networkingv1.NetworkPolicy) error {
	unsupported := slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	for _, rule := range policy.Spec.Ingress {
		for _, port := range rule.Ports {
			unsupported = unsupported || port.Port == nil || port.Port.StrVal != "" || port.EndPort != nil
		}
		for _, peer := range rule.From {
			unsupported = unsupported || peer.IPBlock != nil && len(peer.IPBlock.Except) > 0
		}
	}
	if unsupported {
		return errors.New("the lab enforces only ingress, with single ports by number and no except")
	}
	return nil
}

func (n network) sources(policy *networkingv1.NetworkPolicy, rule networkingv1.NetworkPolicyIngressRule) (sources []string) {
	if len(rule.From) == 0 {
		return []string{"0.0.0.0/0"}
	}
	for _, peer := range rule.From {
		if peer.IPBlock != nil {
			sources = append(sources, peer.IPBlock.CIDR)
			continue
		}
		for _, pod := range n.selected(policy, peer) {
			sources = append(sources, pod.Status.PodIP)
		}
	}
	return sources
}

func ports(rule networkingv1.NetworkPolicyIngressRule) (matches []string) {
	if len(rule.Ports) == 0 {
		return []string{""}
	}
	for _, port := range rule.Ports {
		matches = append(matches, fmt.Sprintf(" -p %s --dport %d", strings.ToLower(string(*port.Protocol)), port.Port.IntVal))
	}
	return matches
}

func (n network) selected(policy *networkingv1.NetworkPolicy, peer networkingv1.NetworkPolicyPeer) (pods []*corev1.Pod) {
	inScope := map[string]bool{policy.Namespace: peer.NamespaceSelector == nil}
	for _, namespace := range n.namespaces {
		if peer.NamespaceSelector != nil {
			inScope[namespace.Name] = matches(peer.NamespaceSelector, namespace.Labels)
		}
	}
	for _, pod := range n.pods {
		hasAddress := pod.Status.PodIP != "" && !pod.Spec.HostNetwork && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		if hasAddress && inScope[pod.Namespace] && matches(cmp.Or(peer.PodSelector, &metav1.LabelSelector{}), pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
