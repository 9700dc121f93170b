package cli

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// placeOf splits a host's name into the namespace, and what comes before that. A name that shows none is in home.
func placeOf(address, home string) (namespace string, names []string) {
	host, _, _ := net.SplitHostPort(address)
	names = strings.Split(host, ".")
	if at := slices.Index(names, "svc"); at >= 2 {
		return names[at-1], names[:at-1]
	}
	if len(names) > 1 && names[len(names)-1] == home {
		return home, names[:len(names)-1]
	}
	return home, names
}

// reach returns an address at which this machine finds what the pods of the namespace home find at the given one.
// That is a tunnel for a Service or a pod there, or one that a name ending in .svc leads to. Any other stays as it is.
func (c *connection) reach(ctx context.Context, address, home string) (string, error) {
	host, port, _ := net.SplitHostPort(address)
	namespace, names := placeOf(address, home)
	pods, err := c.core.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && (pod.Status.PodIP == host || slices.Equal(names, []string{pod.Spec.Hostname, pod.Spec.Subdomain})) {
			return c.tunnelTo(ctx, &pod.ObjectMeta, port)()
		}
	}
	services, err := c.core.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, service := range services.Items {
		if len(service.Spec.Selector) > 0 && (service.Spec.ClusterIP == host || slices.Equal(names, []string{service.Name})) {
			return c.reachService(ctx, &service, port)
		}
	}
	return address, nil
}

func (c *connection) reachService(ctx context.Context, service *corev1.Service, port string) (string, error) {
	at := slices.IndexFunc(service.Spec.Ports, func(offered corev1.ServicePort) bool { return strconv.Itoa(int(offered.Port)) == port })
	if at < 0 {
		return "", fmt.Errorf("there is no port %s in Service %s", port, service.Name)
	}
	found, err := c.core.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return "", err
	}
	for _, slice := range found.Items {
		target := slices.IndexFunc(slice.Ports, func(target discoveryv1.EndpointPort) bool {
			return ptr.Deref(target.Name, "") == service.Spec.Ports[at].Name
		})
		for _, endpoint := range slice.Endpoints {
			if pod := endpoint.TargetRef; target >= 0 && pod != nil && ptr.Deref(endpoint.Conditions.Ready, true) {
				port := strconv.Itoa(int(ptr.Deref(slice.Ports[target].Port, 0)))
				return c.tunnelTo(ctx, &metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, port)()
			}
		}
	}
	return "", fmt.Errorf("no pod of Service %s is ready", service.Name)
}
