// Package zookeeper runs ZooKeeper ensembles.
package zookeeper

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/engine/zookeeper/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/tlsstage"
	"drover.dev/drover/internal/workload"
)

// imageUser is the uid in the stock image.
const imageUser = 1000

var (
	oldest     = lifecycle.Release{Version: "3.8"}
	memory     = lifecycle.MemoryRule{Least: 160 << 20, Default: 768 << 20}
	innerPorts = []corev1.ContainerPort{{Name: "quorum", ContainerPort: peer.QuorumPort}, {Name: "election", ContainerPort: peer.ElectionPort}}
)

// Driver runs the ZooKeeper kind.
var Driver = engine.Driver{
	Kind: "ZooKeeper", ShortName: "dzk", Suffix: "zookeeper", Continuous: true, Images: engine.Images{"zookeeper": "docker.io/library/zookeeper"},
	New: func() v1.Cluster { return &v1.ZooKeeper{} }, Blueprint: newBlueprint,
}

func newBlueprint(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*v1.ZooKeeper).Spec
	pod := engine.PodInputs(&spec.ClusterSpec, plan.Distribution, images)
	if err := engine.RefuseOlder(pod.Release, oldest); err != nil {
		return nil, err
	}
	config, err := spellConfig(spec.Config)
	if err != nil {
		return nil, err
	}
	if _, set := config["serverCnxnFactory"]; set && spec.TLS.Enabled {
		return nil, fmt.Errorf(`config: with tls, "serverCnxnFactory" %w`, engine.ErrOwned)
	}
	group := lifecycle.DesiredGroup{Name: plan.Group, Members: int(spec.Members + spec.Observers), Pod: pod, Memory: memory}
	group.LiveLimits = []corev1.ResourceName{corev1.ResourceCPU} // The heap is fixed at the start.
	return &blueprint{engine.Plain{Spec: &spec.ClusterSpec, Group: group, Settings: config, Guards: guards}, spec}, nil
}

type blueprint struct {
	engine.Plain
	spec *v1.ZooKeeperSpec
}

func (b *blueprint) Desired() lifecycle.Desired {
	desired := b.Plain.Desired()
	desired.TLS = tlsstage.Wanted(b.spec.TLS.Enabled, b.spec.TLS.AllowPlaintext)
	return desired
}

// clientPorts begins with the one that the binding names.
func clientPorts(stage tlsstage.Stage) []corev1.ContainerPort {
	ports := []corev1.ContainerPort{{Name: "client", ContainerPort: peer.Port}, {Name: "tls", ContainerPort: peer.SecurePort}}
	if stage.UsesTLS() {
		ports = []corev1.ContainerPort{{Name: "client", ContainerPort: peer.SecurePort}, {Name: "plaintext", ContainerPort: peer.Port}}
	}
	if !stage.TakesBoth() {
		return ports[:1]
	}
	return ports
}

func (b *blueprint) Access(site *engine.Site) engine.Access {
	auth := cmp.Or(b.spec.Auth, &v1.ZooKeeperAuth{})
	// There is always a password, which a server that demands none ignores. Clients then get through the roll that turns the login on or off.
	password := &v1.Auth{SecretName: auth.SecretName, Key: auth.Key}
	access := engine.Access{Auth: password, Overlap: engine.Overlap(auth.Overlap), ClientAuthority: auth.ClientAuthority, TLS: b.spec.TLS}
	access.Hosts = []string{site.Host(site.BaseName())}
	for ordinal := range b.Group.Members {
		access.Hosts = append(access.Hosts, site.Host(lifecycle.MemberName(site.Name, plan.Group, ordinal)))
	}
	return access
}

// login is nil when clients need none. An ensemble from the first release demands one only on request.
func (b *blueprint) login(site *engine.Site) *peer.Login {
	if auth := b.spec.Auth; auth == nil && !site.Production || auth != nil && auth.Disabled {
		return nil
	}
	return &peer.Login{Hashes: site.Logins[logins.DefaultUser], Authorities: site.ClientAuthorities}
}

func (b *blueprint) Advise(site *engine.Site, plan *lifecycle.Plan) {
	if b.spec.Auth == nil && b.login(site) == nil {
		plan.Advise(v1.AdviceNoLogin, "any client can read and change znodes; give clients the login in Secret %s, then set auth.disabled to false", site.BaseName())
	}
}

func (b *blueprint) Policy(site *engine.Site) *networkingv1.NetworkPolicy {
	var ports []int32
	for _, port := range clientPorts(site.TLS) {
		ports = append(ports, port.ContainerPort)
	}
	return site.OptionalPolicy(b.spec.NetworkPolicy, b.login(site) != nil || b.spec.Expose != nil, ports...)
}

func (*blueprint) PiecesOf(restore *v1.Restore) ([]backup.Piece, error) {
	return []backup.Piece{{Group: plan.Group, Paths: restore.Paths}}, nil
}

func (b *blueprint) Pod(string, *lifecycle.PodInputs) workload.Engine {
	return workload.Engine{Name: "zookeeper", User: imageUser, Ports: append(clientPorts(b.Desired().TLS), innerPorts...)}
}

// Connections gives each member a Service of its own. A pod's name in DNS may lead to its old IP for
// half a minute after a restart, which is longer than a roll takes and than most sessions last.
func (b *blueprint) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	ports := clientPorts(site.TLS)
	clientPort := ports[0]
	services := []*corev1.Service{site.ClientService(clientPort, b.spec.Expose), site.MembersService(clientPort, innerPorts...)}
	host, port := site.Host(site.BaseName()), strconv.Itoa(int(clientPort.ContainerPort))
	var servers []string
	for ordinal := range max(record.Group(plan.Group).Members, b.Group.Members) {
		member := lifecycle.MemberName(site.Name, plan.Group, ordinal)
		services = append(services, site.MemberService(member, clientPort, nil))
		if ordinal < b.Group.Members {
			servers = append(servers, net.JoinHostPort(site.Host(member), port))
		}
	}
	for _, other := range ports[1:] {
		workload.AddPort(other, services...)
	}
	entries := map[string]string{
		"host": host, "port": port, "uri": fmt.Sprintf("zookeeper://%s:%s", host, port), "connection-string": strings.Join(servers, ","),
	}
	entries["username"], entries["password"], entries["digest"] = logins.DefaultUser, site.Password, logins.DefaultUser+":"+site.Password
	if site.TLS.UsesTLS() {
		entries["ssl"], entries["ca.crt"] = "true", site.Certificates.Trust
	}
	return services, site.Binding("zookeeper", entries)
}
