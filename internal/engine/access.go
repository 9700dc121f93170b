package engine

import (
	"cmp"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/workload"
)

// Access is what a spec says about who may reach the cluster, and how. Its zero value needs no credentials.
type Access struct {
	// Auth is nil for an engine that has no password.
	Auth *v1.Auth
	// Overlap is nil for an engine that is given no hashes of passwords.
	Overlap *time.Duration
	// Bcrypt means that its servers take one password for each name, hashed by bcrypt.
	Bcrypt bool
	// LoginName, if set, is the name under which a user logs in with the password of this hash.
	LoginName func(user, hash string) string
	// Users names the Secret of each further user, and the key in it.
	Users map[string]v1.Auth
	// Administrator, if any, is a user whose password derives from the cluster's key.
	Administrator string
	// ClientAuthority, if any, vouches for clients' certificates.
	ClientAuthority *v1.SecretKey
	TLS             v1.TLS
	// OwnAuthority means that members use Drover's certificates among themselves, whichever clients see.
	OwnAuthority bool
	pki.Demands
}

// Overlap is how long a replaced password goes on working.
func Overlap(given *metav1.Duration) *time.Duration {
	return &cmp.Or(given, &metav1.Duration{Duration: 15 * time.Minute}).Duration
}

// OptionalPolicy is the cluster's NetworkPolicy, or nil. Public means that it has a login, or has been exposed on purpose.
func (s *Site) OptionalPolicy(wanted v1.NetworkPolicy, public bool, clientPorts ...int32) *networkingv1.NetworkPolicy {
	if !*cmp.Or(wanted.Enabled, new(s.Production || len(wanted.From) > 0)) {
		return nil
	}
	clients := workload.Clients{Ports: clientPorts}
	if len(wanted.From) > 0 || s.Production && !public {
		clients.Callers = append([]v1.Caller{{Namespace: s.Namespace}}, wanted.From...)
	}
	return s.Policy(s.OperatorNamespace, clients)
}

// ServiceHosts are the names by which pods reach one of the cluster's Services.
func (s *Site) ServiceHosts(service string) []string {
	return []string{s.Host(service), service + "." + s.Namespace + ".svc", service + "." + s.Namespace, service}
}

// MemberHosts are the names of the client Service and of one pod.
func (s *Site) MemberHosts(member string) []string {
	return append(s.ServiceHosts(s.BaseName()), s.Host(member+"."+s.MembersName()), "localhost", "127.0.0.1")
}

// OutsideHosts are the addresses of one of the cluster's Services that are no name of it, as far as they lead to the member.
func (s *Site) OutsideHosts(service string, member *lifecycle.Member) (hosts []string) {
	found := s.Services[service]
	if found == nil {
		return nil
	}
	if outside, _ := workload.OutsideAddress(found, member); outside != "" {
		hosts = append(hosts, outside)
	}
	return append(hosts, found.Spec.ClusterIPs...)
}
