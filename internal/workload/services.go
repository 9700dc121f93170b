package workload

import (
	"cmp"
	"net/url"

	"k8s.io/apimachinery/pkg/util/validation"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

// ClientService leads to the members that are ready.
func (o Owner) ClientService(port corev1.ContainerPort, expose *v1.Expose) *corev1.Service {
	return o.Service(o.BaseName(), port, expose)
}

// MembersService gives every pod a name, ready or not. It lists the ports that pods call at each other's IPs,
// since a service mesh encrypts only such calls as a Service accounts for.
func (o Owner) MembersService(port corev1.ContainerPort, inner ...corev1.ContainerPort) *corev1.Service {
	service := o.Service(o.MembersName(), port, nil)
	service.Spec.ClusterIP, service.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	for _, port := range append(inner, corev1.ContainerPort{Name: "agent", ContainerPort: protocol.Port}) {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: corev1.ProtocolTCP, AppProtocol: new("tcp"), Port: port.ContainerPort, TargetPort: intstr.FromInt32(port.ContainerPort),
		})
	}
	return service
}

// MemberService gives one member an address that outlasts its pods. It works before the pod is marked ready, since redirects do.
func (o Owner) MemberService(member string, port corev1.ContainerPort, expose *v1.Expose) *corev1.Service {
	service := o.Service(member, port, expose)
	service.Spec.Selector[appsv1.StatefulSetPodNameLabel] = member
	service.Spec.PublishNotReadyAddresses = true
	return service
}

// Service leads to the pods that are ready.
func (o Owner) Service(name string, port corev1.ContainerPort, expose *v1.Expose) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: o.Owned(name, ""),
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: o.Selector(""),
			Ports: []corev1.ServicePort{{
				Name: port.Name, Protocol: corev1.ProtocolTCP, Port: port.ContainerPort, TargetPort: intstr.FromInt32(port.ContainerPort),
			}},
		},
	}
	if expose != nil {
		service.Spec.Type, service.Annotations = expose.Type, expose.Annotations
	}
	return service
}

// AddPort has the Services take one more port.
func AddPort(port corev1.ContainerPort, services ...*corev1.Service) {
	for _, service := range services {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: corev1.ProtocolTCP, Port: port.ContainerPort, TargetPort: intstr.FromInt32(port.ContainerPort),
		})
	}
}

// OutsideAddress is where clients outside Kubernetes reach a member through its Service. The host is empty until there is one.
func OutsideAddress(service *corev1.Service, member *lifecycle.Member) (host string, port int) {
	switch ingress := service.Status.LoadBalancer.Ingress; {
	case len(service.Spec.Ports) == 0:
	case service.Spec.Type == corev1.ServiceTypeNodePort && member.Pod != nil:
		return member.Pod.Node.Address, int(service.Spec.Ports[0].NodePort)
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(ingress) > 0:
		return cmp.Or(ingress[0].IP, ingress[0].Hostname), int(service.Spec.Ports[0].Port)
	}
	return "", 0
}

// Binding is the Secret that tells clients how to connect, in the Service Binding layout.
func (o Owner) Binding(kind string, entries map[string]string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: o.Owned(o.BaseName(), ""),
		Type:       corev1.SecretType("servicebinding.io/" + kind),
		Data:       map[string][]byte{"type": []byte(kind), "provider": []byte("drover")},
	}
	for name, value := range entries {
		secret.Data[name] = []byte(value)
	}
	return secret
}

// UserBinding is a binding with the login of another user. A name that no Secret can have is told apart by a token.
func UserBinding(binding *corev1.Secret, user, login, password string) *corev1.Secret {
	own := binding.DeepCopy()
	if own.Name += "-user-" + user; len(validation.IsDNS1123Label(user)) > 0 {
		own.Name = binding.Name + "-user-" + lifecycle.Token(user)
	}
	own.Data["username"], own.Data["password"] = []byte(login), []byte(password)
	if uri, err := url.Parse(string(own.Data["uri"])); err == nil {
		uri.User = url.UserPassword(login, password)
		own.Data["uri"] = []byte(uri.String())
	}
	return own
}
