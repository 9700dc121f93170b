//go:build linux

package main

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// loadBalancer gives LoadBalancer Services an address, which kube-proxy then serves on every node.
// As in a cloud, a recreated Service gets a new one. A Service that names a class is left pending.
type loadBalancer struct {
	client    corev1client.CoreV1Interface
	addresses netip.Prefix
	last      netip.Addr
}

func (l *loadBalancer) assign(ctx context.Context, service *corev1.Service) error {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil ||
		len(service.Status.LoadBalancer.Ingress) > 0 {
		return nil
	}
	l.last = l.last.Next()
	if !l.addresses.Contains(l.last) {
		return fmt.Errorf("no address is left in %s", l.addresses)
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: l.last.String()}}
	_, err := l.client.Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return err
}
