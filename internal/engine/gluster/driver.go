// Package gluster runs pools of GlusterFS servers.
package gluster

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/engine/gluster/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

var (
	managementPort = corev1.ContainerPort{Name: "glusterd", ContainerPort: brick.ManagementPort}
	oldest         = lifecycle.Release{Version: "10.0"}
	memory         = lifecycle.MemoryRule{Least: 256 << 20, Default: 2 << 30}
	optionName     = regexp.MustCompile(`^[a-z][-a-z0-9]*(\.[a-z0-9][-a-z0-9_]*)+$`)
)

// Options come from the chart, never from a pool's spec.
type Options struct {
	// Namespaces are where pools are allowed.
	Namespaces []string
	// ClientImage runs privileged on every node.
	ClientImage, KubeletDir string
	// PriorityClass keeps mounters from being evicted before the pods that use them.
	PriorityClass string
}

// Driver runs the GlusterPool kind.
func (o Options) Driver() engine.Driver {
	return engine.Driver{
		Kind: "GlusterPool", ShortName: "dgluster", Suffix: "gluster", Images: engine.Images{"gluster": "localhost/gluster"},
		New: func() v1.Cluster { return &v1.GlusterPool{} }, Blueprint: o.newBlueprint, Serves: serves,
	}
}

func (o Options) newBlueprint(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	if !slices.Contains(o.Namespaces, cluster.GetNamespace()) {
		return nil, fmt.Errorf("a pool runs privileged pods, and the namespace %s is not among the gluster.namespaces of Drover's chart", cluster.GetNamespace())
	}
	spec := &cluster.(*v1.GlusterPool).Spec
	pod := engine.PodInputs(&spec.ClusterSpec, plan.Distribution, images)
	if err := engine.RefuseOlder(pod.Release, oldest); err != nil {
		return nil, err
	}
	config, err := engine.Spell(spec.Config, engine.Spelling{True: "on", False: "off", Separator: ","}, checkOption)
	if err != nil {
		return nil, err
	}
	group := lifecycle.DesiredGroup{Name: plan.Group, Members: int(spec.Members), Pod: pod, Memory: memory, Rigid: true}
	group.LiveLimits = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	return &blueprint{engine.Plain{Spec: &spec.ClusterSpec, Group: group, Settings: config, Guards: guards}, o, spec}, nil
}

func checkOption(name, value string) error {
	switch {
	case !optionName.MatchString(name):
		return errors.New("is not the full name of a volume option, such as performance.cache-size")
	case plan.Owned(name):
		return engine.ErrOwned
	// Gluster's command line has no way to quote, and its store keeps neither of these as given.
	case value == "" || strings.HasPrefix(value, "--") || strings.ContainsAny(value, "= "):
		return errors.New(`needs a value that has no space and no "=", and does not start with "--"`)
	}
	return nil
}

type blueprint struct {
	engine.Plain
	options Options
	spec    *v1.GlusterPoolSpec
}

func (b *blueprint) CheckRecord(record *lifecycle.Record) error {
	return plan.CheckSize(record, int(b.spec.Members))
}

// Pod needs SYS_ADMIN for trusted extended attributes, and the rest to keep the owners and modes of other users' files.
func (b *blueprint) Pod(string, *lifecycle.PodInputs) workload.Engine {
	return workload.Engine{

		Name: "gluster", WritesToImage: true, Ports: []corev1.ContainerPort{managementPort},
		RootWith: []corev1.Capability{"SYS_ADMIN", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID"},
	}
}

// Connections gives each agent a Service, at which peers and mounters ask for its pod's IP. A pool has no binding.
func (*blueprint) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	services := []*corev1.Service{site.MembersService(managementPort)}
	for ordinal := range record.Group(plan.Group).Members {
		member := lifecycle.MemberName(site.Name, plan.Group, ordinal)
		services = append(services, site.MemberService(member, corev1.ContainerPort{Name: "agent", ContainerPort: protocol.Port}, nil))
	}
	return services, nil
}

var guards = []engine.Guard{
	{Names: engine.Names("cluster.extra-hash-regex cluster.rsync-hash-regex cluster.subvols-per-directory cluster.nufa cluster.switch cluster.dht-xattr-name"),
		Harms: engine.AnyChange, OnceStored: true, Why: "clients would look for stored files on other members than those that have them"},
	{Names: engine.Names("cluster.lookup-unhashed"), Harms: engine.Becoming(off...), Why: "files that a rebalance has yet to move would be hidden"},
	{Names: engine.Names("cluster.afr-pending-xattr cluster.use-anonymous-inode"), Harms: engine.AnyValue, Why: "pending heals could be forgotten"},
	{Names: engine.Names("features.cloudsync features.cloudsync-storetype"), Harms: engine.AnyValue, Why: "it moves the contents of files out of the pool"},
}

// off lists Gluster's spellings of that.
var off = strings.Fields("off no false disable 0")
