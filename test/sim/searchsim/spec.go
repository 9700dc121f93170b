package searchsim

import (
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/engine/search/plan"
	"drover.dev/drover/test/sim"
)

// layout is a choice of node sets. Without dedicated masters, the data nodes have all roles.
type layout struct {
	data, masters string
	voters        int32
	// spare adds a second set, of one data node.
	spare bool
}

const threeMasters = 2

// layouts is indexed by a spec's Groups, so an edit resizes, renames, adds or removes sets.
var layouts = []layout{
	{data: "all"}, {data: "main"},
	threeMasters: {"data", "masters", 3, false}, {"data", "masters", 1, false}, {"data", "masters", 2, false},
	{"hot", "masters", 3, false}, {"data", "voters", 3, false}, {"data", "masters", 3, true},
}

const groupPrefix = "search-"

func nodeSets(spec sim.Spec) []v1.NodeSet {
	l := layouts[spec.Groups]
	if l.masters == "" {
		return []v1.NodeSet{{Name: l.data, Members: int32(spec.Members)}}
	}
	sets := []v1.NodeSet{
		{Name: l.masters, Members: l.voters, Roles: []string{node.Master}},
		{Name: l.data, Members: int32(spec.Members), Roles: []string{"data"}},
	}
	if l.spare {
		sets = append(sets, v1.NodeSet{Name: "spare", Members: 1, Roles: []string{"data"}})
	}
	return sets
}

func rolesOf(group string) node.Roles {
	name := strings.TrimPrefix(group, groupPrefix)
	switch l := layouts[slices.IndexFunc(layouts, func(l layout) bool { return l.data == name || l.masters == name || l.spare })]; l.masters {
	case "":
		return nil
	case name:
		return node.Roles{node.Master}
	}
	return node.Roles{"data"}
}

func (*model) Blueprint(spec sim.Spec) (sim.Blueprint, error) {
	cluster := &v1.SearchCluster{Spec: v1.SearchClusterSpec{
		ClusterSpec: spec.ClusterSpec(), Distribution: v1.SearchDistribution(node.OpenSearch.Name), NodeSets: nodeSets(spec), Auth: v1.Auth{Disabled: true},
	}}
	return search.Driver{}.Blueprint(cluster, engine.Images{"opensearch": "opensearch"})
}

// wishOf mirrors the driver's.
func wishOf(spec sim.Spec) plan.Wish {
	wish := plan.Wish{Distribution: node.OpenSearch.Name, Launches: map[string]node.Launch{}, ClusterName: "default.c", SeedHost: "c-members"}
	for _, set := range nodeSets(spec) {
		wish.Launches[groupPrefix+set.Name] = node.Launch{Config: spec.Config, Roles: set.Roles}
	}
	return wish
}

// Follow knows the remedies that are a search cluster's own.
func (m *model) Follow(_, message string, spec *sim.Spec) (remedy string) {
	master := m.sovereign()
	switch says := func(words string) bool { return strings.Contains(message, words) }; {
	case says("paused"):
	case says("Lower the index's replicas") && master != nil && master.lowerReplicas(message):
		return "lower replicas"
	case says("add a member") && !says("with a data role") && says(groupPrefix+"masters") && layouts[spec.Groups].masters != "" && layouts[spec.Groups].voters < 3:
		spec.Groups = threeMasters
		return "add masters"
	}
	return ""
}
