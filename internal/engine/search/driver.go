// Package search runs Elasticsearch and OpenSearch.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/search/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/logins"
	"drover.dev/drover/internal/workload"
)

// imageUser is the uid in the stock images of both distributions.
const imageUser = 1000

var (
	clientPort    = corev1.ContainerPort{Name: "http", ContainerPort: node.Port}
	transportPort = corev1.ContainerPort{Name: "transport", ContainerPort: node.TransportPort}
	memory        = lifecycle.MemoryRule{Least: 512 << 20, Default: 2 << 30}
)

func dialectOf(distribution string) *node.Dialect {
	if distribution == node.Elasticsearch.Name {
		return node.Elasticsearch
	}
	return node.OpenSearch
}

// Driver runs the SearchCluster kind.
var Driver = engine.Driver{
	Kind: "SearchCluster", ShortName: "dsearch", Suffix: "search",
	Images: engine.Images{"elasticsearch": "docker.elastic.co/elasticsearch/elasticsearch", "opensearch": "docker.io/opensearchproject/opensearch"},
	New:    func() v1.Cluster { return &v1.SearchCluster{} }, Blueprint: newBlueprint,
}

func newBlueprint(cluster v1.Cluster, images engine.Images) (engine.Blueprint, error) {
	spec := &cluster.(*v1.SearchCluster).Spec
	b := &blueprint{spec: spec, dialect: dialectOf(string(spec.Distribution))}
	if err := engine.RefuseOlder(lifecycle.Release{Distribution: b.dialect.Name, Version: spec.Version}, series(oldest[b.dialect])); err != nil {
		return nil, err
	}
	if b.dialect == node.OpenSearch && b.secure() && series(spec.Version).CompareSeries(series(oldestSecured)) < 0 {
		return nil, fmt.Errorf("version: OpenSearch runs with a login and TLS only from %s", oldestSecured)
	}
	for i := range spec.NodeSets {
		set, err := b.resolve(&spec.NodeSets[i], images)
		if err != nil {
			return nil, fmt.Errorf("node set %s: %w", spec.NodeSets[i].Name, err)
		}
		b.sets = append(b.sets, set)
	}
	if err := cmp.Or(b.checkRolesCovered(), b.checkNames()); err != nil {
		return nil, err
	}
	return b, nil
}

type blueprint struct {
	spec    *v1.SearchClusterSpec
	dialect *node.Dialect
	sets    []nodeSet
}

func (b *blueprint) Desired() lifecycle.Desired {
	desired := lifecycle.Desired{Distinct: true}
	for _, set := range b.sets {
		desired.Groups = append(desired.Groups, set.DesiredGroup)
	}
	return desired
}

func (b *blueprint) Advise(_ *engine.Site, plan *lifecycle.Plan) {
	if set := b.spec.NodeSets[0]; b.spec.Members != 0 && b.spec.Members != set.Members {
		plan.Advise(v1.AdviceMembersOverridden, "spec.members, which kubectl scale sets, is %d and takes the place of the %d members of node set %s; remove it to go by the node set", b.spec.Members, set.Members, set.Name)
	}
}

func (b *blueprint) Policy(site *engine.Site) *networkingv1.NetworkPolicy {
	return site.OptionalPolicy(b.spec.NetworkPolicy, b.secure() || b.spec.Expose != nil, node.Port)
}

func (b *blueprint) Storage(group string) v1.Storage {
	for _, set := range b.sets {
		if set.Name == group {
			return set.storage
		}
	}
	return v1.Storage{Size: b.spec.Storage.Size} // A set that is being removed has its claims already.
}

func (*blueprint) PiecesOf(restore *v1.Restore) ([]backup.Piece, error) {
	if len(restore.Paths) > 1 || restore.Uploaded() {
		return nil, errors.New("a SearchCluster takes one repository, in s3 or on claimName, since every node reads it")
	}
	return []backup.Piece{{Paths: restore.Paths}}, nil
}

func (b *blueprint) CheckRecord(record *lifecycle.Record) error {
	history, err := plan.HistoryOf(record)
	if err != nil {
		return err
	}
	if history.Secure != nil && *history.Secure != b.secure() {
		return errors.New("auth.disabled: it cannot change once the cluster has formed, since nodes with and without TLS cannot talk")
	}
	for _, set := range b.sets {
		name, now := strings.TrimPrefix(set.Name, groupPrefix), set.launch.Roles
		if had, known := history.Roles[set.Name]; known && record.Bootstrapped && (had.Master() != now.Master() || had.Data() != now.Data()) {
			return fmt.Errorf("node set %s: roles: it cannot gain or lose the master role or its last data role; give it a new name, and its shards and votes move", name)
		}
		if group := record.Group(set.Name); group.Members > 0 && group.Ephemeral != set.Ephemeral {
			return fmt.Errorf("node set %s: storage.ephemeral cannot change; give the set a new name", name)
		}
	}
	return cmp.Or(b.checkPassage(history.Oldest), b.checkIndexAge(history.OldestIndex))
}

func (b *blueprint) Pod(group string, inputs *lifecycle.PodInputs) workload.Engine {
	dialect := dialectOf(inputs.Release.Distribution)
	pod := workload.Engine{
		Name: dialect.Program, User: imageUser, Group: &dialect.Group, WritesToImage: true,
		Ports: []corev1.ContainerPort{clientPort, transportPort},
	}
	if slices.ContainsFunc(b.sets, func(set nodeSet) bool { return set.Name == group && set.launch.Roles.TakesClients() }) {
		pod.Role = plan.LabelClient
	}
	return pod
}

func (b *blueprint) Connections(site *engine.Site, record *lifecycle.Record) ([]*corev1.Service, *corev1.Secret) {
	host, port := site.Host(site.BaseName()), strconv.Itoa(node.Port)
	uri := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	entries := map[string]string{"host": host, "port": port}
	history, _ := plan.HistoryOf(record) // CheckRecord tells of an error.
	if b.secure() {
		login := node.AdminUser
		if history.HasAliases {
			login = b.loginName(site, login, logins.Hash([]byte(site.Password)))
		}
		uri.Scheme, uri.User = "https", url.UserPassword(login, site.Password)
		entries["username"], entries["password"], entries["ca.crt"] = login, site.Password, site.Certificates.Trust
	}
	entries["uri"] = uri.String()
	clients := site.ClientService(clientPort, b.spec.Expose)
	if history.Labelled {
		clients.Spec.Selector[v1.LabelRole] = plan.LabelClient
	}
	if record.Restore != nil { // The nodes serve before they have the data, and an attempt that fails is deleted.
		clients.Spec.Selector[v1.LabelRole] = "restored"
	}
	return []*corev1.Service{clients, site.MembersService(clientPort, transportPort)}, site.Binding(b.dialect.Program, entries)
}
