package memcached

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/examples/memcached/api"
	"drover.dev/drover/examples/memcached/server"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const (
	distribution = "Memcached"
	group        = "memcached"
	imageUser    = 11211
)

// Driver runs the kind Memcached.
var Driver = engine.Driver{
	Kind:      "Memcached",
	ShortName: "dmc",
	Suffix:    "memcached",
	Images:    engine.Images{"memcached": "docker.io/library/memcached"},
	New:       func() v1.Cluster { return &api.Memcached{} },
	Blueprint: newBlueprint,
}

var (
	port = corev1.ContainerPort{Name: "memcache", ContainerPort: server.Port}
	// The server takes any abbreviation of an option, so only a list of those allowed keeps the owned ones safe.
	allowed = engine.Names("conn-limit max-item-size max-reqs-per-event slab-growth-factor threads")
	owned   = engine.Names("listen memory-limit port")
)

type blueprint struct{ engine.Plain }

func newBlueprint(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*api.Memcached).Spec
	options, err := engine.Spell(spec.Config, engine.Spelling{True: "true", False: "false", Separator: ","}, checkOption)
	if err != nil {
		return nil, err
	}
	return &blueprint{engine.Plain{Spec: &spec.ClusterSpec, Settings: options, Group: lifecycle.DesiredGroup{
		Name:    group,
		Members: int(spec.Members),
		Pod:     engine.PodInputs(&spec.ClusterSpec, distribution, images),
		Memory:  lifecycle.MemoryRule{Least: 64 << 20, Default: 256 << 20},
	}}}, nil
}

// checkOption leaves the value to the server.
func checkOption(name, _ string) error {
	switch {
	case owned.Has(name):
		return engine.ErrOwned
	case !allowed.Has(name):
		return errors.New("is not one of " + strings.Join(allowed, ", "))
	}
	return nil
}

func (*blueprint) Pod(string, *lifecycle.PodInputs) workload.Engine {
	return workload.Engine{Name: server.Name, User: imageUser, Ports: []corev1.ContainerPort{port}}
}

// Connections gives each member an address that outlives its pod, since clients hash keys by address.
func (*blueprint) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	services := []*corev1.Service{site.ClientService(port, nil), site.MembersService(port)}
	var servers []string
	for ordinal := range record.Group(group).Members {
		service := site.MemberService(lifecycle.MemberName(site.Name, group, ordinal), port, nil)
		services = append(services, service)
		servers = append(servers, fmt.Sprintf("%s:%d", site.Host(service.Name), server.Port))
	}
	return services, site.Binding("memcached", map[string]string{
		"host":    site.Host(site.BaseName()),
		"port":    strconv.Itoa(server.Port),
		"servers": strings.Join(servers, ","),
	})
}

func (b *blueprint) Read(_ context.Context, _ *engine.Site, snapshot *lifecycle.Snapshot) (engine.Reading, error) {
	return &reading{snapshot: snapshot, options: b.Settings, facts: engine.FactsOf(snapshot, engine.Decode[server.Facts])}, nil
}
