package node

import (
	"slices"
	"strings"
)

// Dialect is all that differs between the distributions, but for their security settings.
type Dialect struct {
	Name string
	// Program is the server's name: that of its folder in /usr/share, its config file and its tools.
	Program string
	// Group is the gid of the stock image, whose uid is 1000.
	Group int64
	// EnvPrefix starts the names of its variables, and PropertyPrefix those of its system properties.
	EnvPrefix, PropertyPrefix string
	// Master is its word for that role, in roles, settings and the API.
	Master string
	// Roles are those that a spec may name.
	Roles []string
	// Superuser is the role that may do everything.
	Superuser string
	// SecurityPlugin is empty where security is built in.
	SecurityPlugin string
	// DropsTerms means that an election can promote a replica with no new term.
	DropsTerms bool
}

// The two distributions.
var (
	Elasticsearch = &Dialect{
		Name: "Elasticsearch", Program: "elasticsearch", Group: 0, EnvPrefix: "ES", PropertyPrefix: "es", Master: Master, Superuser: "superuser",
		Roles: strings.Fields("master data data_content data_hot data_warm data_cold data_frozen ingest ml remote_cluster_client transform"),
	}
	OpenSearch = &Dialect{
		Name: "OpenSearch", Program: "opensearch", Group: 1000, EnvPrefix: "OPENSEARCH", PropertyPrefix: "opensearch", Master: "cluster_manager", Superuser: "all_access",
		Roles: strings.Fields("master data ingest ml remote_cluster_client search warm"), SecurityPlugin: "opensearch-security", DropsTerms: true,
	}
)

// Master is how a spec names that role for both distributions.
const Master = "master"

// Roles are a node's. Nil stands for all, and empty for none.
type Roles []string

// Master reports whether the node can be elected.
func (r Roles) Master() bool { return r == nil || slices.Contains(r, Master) }

// Data reports whether the node can hold shards.
func (r Roles) Data() bool {
	return r == nil || slices.ContainsFunc(r, func(role string) bool { return strings.HasPrefix(role, "data") || role == "search" || role == "warm" })
}

// Indexes reports whether the node can hold the primary of an ordinary index.
func (r Roles) Indexes() bool {
	return r == nil || slices.ContainsFunc(r, func(role string) bool { return strings.HasPrefix(role, "data") && role != "data_frozen" })
}

// TakesClients is false for a dedicated master, which their requests could bring down.
func (r Roles) TakesClients() bool { return !r.Master() || r.Data() }

// SharesTier reports whether a node with the other roles could hold the same shards as this data node.
func (r Roles) SharesTier(other Roles) bool {
	general := func(roles Roles) bool { return roles == nil || slices.Contains(roles, "data") }
	tiered := func(roles Roles) bool {
		return general(roles) || slices.ContainsFunc(roles, func(role string) bool { return strings.HasPrefix(role, "data_") })
	}
	return general(r) && tiered(other) || general(other) && tiered(r) ||
		slices.ContainsFunc(r, func(role string) bool { return Roles{role}.Data() && slices.Contains(other, role) })
}

// Equal tells nil from empty.
func (r Roles) Equal(other Roles) bool { return (r == nil) == (other == nil) && slices.Equal(r, other) }

// Tier orders nodes for an upgrade. Data moves from hotter to colder nodes, and never to an older version.
func (r Roles) Tier() int {
	hottestLast := []string{"data_frozen", "data_cold", "data_warm", "warm", "data_hot"}
	switch {
	case r.Master():
		return len(hottestLast) + 2
	case !r.Data():
		return len(hottestLast) + 1
	}
	for tier, role := range slices.Backward(hottestLast) {
		if slices.Contains(r, role) {
			return tier
		}
	}
	return len(hottestLast)
}
