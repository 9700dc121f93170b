// Package convert translates other operators' manifests into Drover's, offline, and says what it dropped or guessed.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/manifest"
)

// format is a kind of source.
type format struct {
	groups []string
	// telling are fields of the spec, one of which must be there if apiVersion is not. Other operators use the same kinds.
	telling []string
	convert func(*conversion, *source)
	// folded sources belong to another, so they are looked at last.
	folded bool
}

const (
	kindOpsRequest = "OpsRequest"
	kindOTSingle   = "Redis"
	kindOTCluster  = "RedisCluster"
	kindOTReplicas = "RedisReplication"
	kindOTSentinel = "RedisSentinel"
	kindInventory  = "inventory"
)

var (
	otGroups  = []string{"redis.redis.opstreelabs.in"}
	otTelling = strings.Fields("kubernetesConfig redisLeader redisSentinelConfig")
	// formats holds the resources, by their kinds.
	formats = map[string]format{
		kindOTSingle:   {groups: otGroups, telling: otTelling, convert: (*conversion).otUnsharded},
		kindOTReplicas: {groups: otGroups, telling: otTelling, convert: (*conversion).otUnsharded},
		kindOTCluster:  {groups: otGroups, telling: otTelling, convert: (*conversion).otCluster},
		kindOTSentinel: {groups: otGroups, telling: otTelling, convert: (*conversion).otLoneSentinel, folded: true},
		"Cluster": {
			groups: []string{"apps.kubeblocks.io"}, telling: strings.Fields("componentSpecs shardings shardingSpecs"), convert: (*conversion).kubeBlocks,
		},
		kindOpsRequest: {
			groups: []string{"operations.kubeblocks.io", "apps.kubeblocks.io"}, telling: strings.Fields("clusterName clusterRef"),
			convert: (*conversion).loneOpsRequest, folded: true,
		},
		"ZookeeperCluster": {
			groups: []string{"zookeeper.pravega.io"}, telling: strings.Fields("replicas pod persistence storageType"), convert: (*conversion).pravega,
		},
		"RedisFailover": {groups: []string{"databases.spotahome.com"}, telling: strings.Fields("redis sentinel"), convert: (*conversion).spotahome},
		"ValkeyCluster": {groups: []string{"valkey.io"}, telling: strings.Fields("replicasPerShard workloadType"), convert: (*conversion).valkeyCluster},
		"Elasticsearch": {groups: []string{"elasticsearch.k8s.elastic.co"}, telling: strings.Fields("nodeSets nodes"), convert: (*conversion).eck},
		"OpenSearchCluster": {
			groups: []string{"opensearch.opster.io", "opensearch.org"}, telling: []string{"nodePools"}, convert: (*conversion).openSearch,
		},
	}
)

const readable = "OT's Redis, RedisCluster, RedisReplication and RedisSentinel, RedisFailover, valkey.io's ValkeyCluster, " +
	"KubeBlocks' Cluster of Redis, Valkey, ZooKeeper or Elasticsearch, pravega's ZookeeperCluster, ECK's Elasticsearch, OpenSearchCluster, and the values of charts"

// maxSources bounds the documents of all inputs together.
const maxSources = 1000

// conversion is one run over all inputs.
type conversion struct {
	Options
	// values are documents that become sources once they are layered.
	sources, values []*source
	folded          map[*source]bool
	drafts          []*draft
	// names holds the kind, namespace and name of each draft.
	names map[[3]string]bool
}

// Convert translates all inputs together, since one may refer to another. It gives all results or none.
func Convert(inputs []manifest.Input, options Options) (*Result, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	c := conversion{Options: options, folded: map[*source]bool{}, names: map[[3]string]bool{}}
	for _, input := range inputs {
		if err := c.read(input); err != nil {
			return nil, err
		}
	}
	if err := c.readReleases(); err != nil {
		return nil, err
	}
	for _, late := range []bool{false, true} {
		for _, s := range c.sources {
			if s.format.convert != nil && s.format.folded == late && !c.folded[s] {
				s.format.convert(&c, s)
			}
		}
	}
	if at := slices.IndexFunc(c.sources, func(s *source) bool { return s.err != nil }); at >= 0 {
		return nil, c.sources[at].err
	}
	if err := cmp.Or(c.refuseEmpty(), c.refuseSharedName()); err != nil {
		return nil, err
	}
	return c.result()
}

func (c *conversion) result() (*Result, error) {
	result := &Result{Old: map[v1.Cluster]OldCluster{}, Notes: c.skippedNotes()}
	remarks := map[*source][]Note{}
	for _, d := range c.drafts {
		if err := d.finish(); err != nil {
			return nil, fmt.Errorf("%s: Drover would refuse the result: %w", d.source.origin, err)
		}
		result.Clusters = append(result.Clusters, d.cluster)
		if old, recorded := d.oldCluster(); recorded {
			result.Old[d.cluster] = old
			remarks[d.source] = append(remarks[d.source], Note{Origin: d.source.origin, Verdict: Remark, Message: old.String()})
		}
	}
	for _, s := range c.sources {
		if s.skipped == "" {
			result.Notes = slices.Concat(result.Notes, s.allNotes(), remarks[s])
		}
	}
	return result, nil
}

// allNotes is for a source that has been read.
func (s *source) allNotes() []Note {
	for _, f := range s.root.unread() {
		f.note(Dropped, f.whyUnread())
	}
	if s.chart == nil {
		return s.notes
	}
	s.root.noteTemplates(false)
	return summarise(s.notes)
}

func (c *conversion) read(input manifest.Input) error {
	text, err := manifest.Text(input)
	if err != nil {
		return err
	}
	if isInventory(text) {
		s, err := parseInventory(input.Name, string(text))
		if err != nil {
			return err
		}
		s.format.convert, c.sources = (*conversion).inventory, append(c.sources, s)
		return nil
	}
	documents, err := manifest.Documents(input.Name, helmHeader.ReplaceAll(text, nil))
	if err != nil {
		return err
	}
	for _, document := range documents {
		if len(c.sources)+len(c.values) >= maxSources {
			return fmt.Errorf("%s: the input passes the limit of %d documents", document.Origin, maxSources)
		}
		s := newSource(document.Origin, document.Kind)
		s.file, s.apiVersion = input.Name, document.APIVersion
		if err := s.root.load(document.JSON); err != nil {
			return fmt.Errorf("%s: %w", document.Origin, err)
		}
		switch {
		case s.kind != "" || s.apiVersion != "":
			err, c.sources = s.identify(), append(c.sources, s)
		case s.root.peek("clusters").shape == list:
			s.format.convert, c.sources = (*conversion).topology, append(c.sources, s)
		default:
			c.values = append(c.values, s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", document.Origin, err)
		}
	}
	return nil
}

// identify finds the format of a resource.
func (s *source) identify() error {
	format, known := formats[s.kind]
	group, _, _ := strings.Cut(s.apiVersion, "/")
	spec := s.root.peek("spec")
	switch {
	case s.kind == "":
		return errors.New("it has an apiVersion but no kind")
	case !known || group != "" && !slices.Contains(format.groups, group):
		s.skipped = "not converted; keep what the new cluster or its clients still need"
		return nil
	case !spec.filled:
		return fmt.Errorf("the %s has no spec", s.kind)
	case group == "" && !slices.ContainsFunc(format.telling, spec.shows):
		return fmt.Errorf("the %s has no apiVersion, and its fields do not show that it is of %s; add its apiVersion", s.kind, format.groups[0])
	case group == "":
		s.root.at("apiVersion").guess("is absent, so the group is taken to be " + format.groups[0])
	}
	s.format = format
	s.root.at("kind").take()
	s.root.at("apiVersion").take()
	return nil
}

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
