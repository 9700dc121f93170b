// Package convert translates other operators' manifests into Drover's, offline, and says what it dropped or guessed.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/manifest"
)

// format is a kind of source. Resources have API groups; the others are told by their content.
type format struct {
	groups  []string
	convert func(*conversion, *source)
	// folded sources belong to another, so they are looked at last.
	folded bool
}

const (
	kindOpsRequest  = "OpsRequest"
	kindOTSingle    = "Redis"
	kindOTCluster   = "RedisCluster"
	kindOTReplicas  = "RedisReplication"
	kindOTSentinel  = "RedisSentinel"
	kindPravegaHelm = "pravega values"
	kindTopology    = "Heketi topology"
	kindInventory   = "inventory"
)

var (
	otGroups = []string{"redis.redis.opstreelabs.in"}
	formats  = map[string]format{
		kindOTSingle:        {groups: otGroups, convert: (*conversion).otUnsharded},
		kindOTReplicas:      {groups: otGroups, convert: (*conversion).otUnsharded},
		kindOTCluster:       {groups: otGroups, convert: (*conversion).otCluster},
		kindOTSentinel:      {groups: otGroups, convert: (*conversion).otLoneSentinel, folded: true},
		"Cluster":           {groups: []string{"apps.kubeblocks.io"}, convert: (*conversion).kubeBlocks},
		kindOpsRequest:      {groups: []string{"operations.kubeblocks.io", "apps.kubeblocks.io"}, convert: (*conversion).loneOpsRequest, folded: true},
		"ZookeeperCluster":  {groups: []string{"zookeeper.pravega.io"}, convert: (*conversion).pravega},
		"Elasticsearch":     {groups: []string{"elasticsearch.k8s.elastic.co"}, convert: (*conversion).eck},
		"OpenSearchCluster": {groups: []string{"opensearch.opster.io", "opensearch.org"}, convert: (*conversion).openSearch},
		kindPravegaHelm:     {convert: (*conversion).pravega},
		kindTopology:        {convert: (*conversion).topology},
		kindInventory:       {convert: (*conversion).inventory},
	}
)

const readable = "OT's Redis, RedisCluster, RedisReplication and RedisSentinel, KubeBlocks' Cluster and OpsRequest, " +
	"ZookeeperCluster, Elasticsearch and OpenSearchCluster"

// maxSources bounds the documents of all inputs together.
const maxSources = 1000

// conversion is one run over all inputs.
type conversion struct {
	sources []*source
	folded  map[*source]bool
	drafts  []*draft
	// names holds the kind, namespace and name of each draft.
	names map[[3]string]bool
}

// Convert translates all inputs together, since one may refer to another. It gives all results or none.
func Convert(inputs []manifest.Input) (*Result, error) {
	c := conversion{folded: map[*source]bool{}, names: map[[3]string]bool{}}
	for _, input := range inputs {
		if err := c.read(input); err != nil {
			return nil, err
		}
	}
	for _, late := range []bool{false, true} {
		for _, s := range c.sources {
			if format := formats[s.kind]; format.convert != nil && s.skipped == "" && format.folded == late && !c.folded[s] {
				format.convert(&c, s)
			}
		}
	}
	if at := slices.IndexFunc(c.sources, func(s *source) bool { return s.err != nil }); at >= 0 {
		return nil, c.sources[at].err
	}
	if err := c.refuseEmpty(); err != nil {
		return nil, err
	}
	result := &Result{Notes: c.skippedNotes()}
	for _, d := range c.drafts {
		if err := d.finish(); err != nil {
			return nil, fmt.Errorf("%s: Drover would refuse the result: %w", d.origin, err)
		}
		result.Clusters = append(result.Clusters, d.cluster)
	}
	for _, s := range c.sources {
		if s.skipped == "" {
			s.root.dropUnread()
			result.Notes = append(result.Notes, s.notes...)
		}
	}
	return result, nil
}

func (c *conversion) read(input manifest.Input) error {
	text, err := manifest.Text(input)
	if err != nil {
		return err
	}
	if isInventory(text) {
		s, err := parseInventory(input.Name, string(text))
		c.sources = append(c.sources, s)
		return err
	}
	documents, err := manifest.Documents(input.Name, text)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if len(c.sources) >= maxSources {
			return fmt.Errorf("%s: the input passes the limit of %d documents", document.Origin, maxSources)
		}
		s := newSource(document.Origin, document.Kind)
		s.file, s.apiVersion = input.Name, document.APIVersion
		if err := cmp.Or(s.root.load(document.JSON), s.identify(document.APIVersion)); err != nil {
			return fmt.Errorf("%s: %w", document.Origin, err)
		}
		c.sources = append(c.sources, s)
	}
	return nil
}

func (s *source) identify(apiVersion string) error {
	if s.kind == "" {
		if apiVersion == "" {
			s.kind = kindOfValues(s.root)
		}
		if s.kind == "" {
			return errors.New("it has no kind, and is neither the values of an OT Redis or pravega ZooKeeper chart nor a Heketi topology")
		}
		return nil
	}
	groups := formats[s.kind].groups
	if group, _, _ := strings.Cut(apiVersion, "/"); groups == nil || apiVersion != "" && !slices.Contains(groups, group) {
		s.skipped = "not converted; keep what the new cluster or its clients still need"
		return nil
	}
	if !s.root.at("spec").filled {
		return fmt.Errorf("the %s has no spec", s.kind)
	}
	s.root.at("kind").take()
	if s.root.at("apiVersion").take(); apiVersion == "" {
		s.root.at("apiVersion").guess("is absent, so the group is taken to be " + groups[0])
	}
	return nil
}

func kindOfValues(root *field) string {
	for _, entry := range root.children {
		for kind, chart := range otCharts {
			if entry.key == chart.key {
				return kind
			}
		}
	}
	switch {
	case root.at("clusters").shape == list:
		return kindTopology
	case isPravegaValues(root):
		return kindPravegaHelm
	}
	return ""
}

func (s *source) isResource() bool { return s.root.at("spec").filled }

// fold gives the sources of a kind that refer to the draft's cluster. One with no namespace matches any.
func (c *conversion) fold(kind string, d *draft, refers func(*source) bool) (found []*source) {
	for _, s := range c.sources {
		if s.kind != kind || s.skipped != "" || c.folded[s] {
			continue
		}
		if metadata := s.root.at("metadata"); s.isBeside(d) && refers(s) {
			metadata.at("name").take()
			metadata.at("namespace").take()
			c.folded[s], found = true, append(found, s)
		}
	}
	return found
}
