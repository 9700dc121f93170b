package searchsim

import (
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search/node"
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

func manifest(spec sim.Spec) v1.Cluster {
	return &v1.SearchCluster{Spec: v1.SearchClusterSpec{
		ClusterSpec: spec.ClusterSpec(), Distribution: v1.SearchDistribution(node.OpenSearch.Name), NodeSets: nodeSets(spec), Auth: v1.SearchAuth{Auth: v1.Auth{Disabled: true}},
	}}

}

// Follow knows the remedies that are a search cluster's own.
func (m *model) Follow(remedy v1.Remedy, spec *sim.Spec) (done string) {
	switch master, l := m.sovereign(), layouts[spec.Groups]; {
	case spec.Paused:
	case remedy.Reason == v1.ReasonDrainBlocked && master != nil && master.lowerReplicas():
		return "lower replicas"
	case remedy.Reason == v1.ReasonDrainBlocked && spec.Members == 1:
		spec.Members++
		return "add data node"
	case remedy.Reason == v1.ReasonOnlyCopy && l.masters != "" && l.voters < 3:
		spec.Groups = threeMasters
		return "add masters"
	}
	return ""
}
