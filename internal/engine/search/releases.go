package search

import (
	"fmt"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

// passage says that a cluster reaches the series To, and all after it, only from the series From or later.
type passage struct{ To, From string }

// oldestSecured is the first OpenSearch whose security plugin takes Drover's certificates and settings.
const oldestSecured = "2.7"

var (
	oldest   = map[*node.Dialect]string{node.Elasticsearch: "7.17", node.OpenSearch: "2.0"}
	passages = map[*node.Dialect][]passage{
		node.Elasticsearch: {{"8.0", "7.17"}, {"9.0", "8.18"}, {"9.1", "8.19"}, {"10.0", "9.0"}},
		node.OpenSearch:    {{"3.0", "2.19"}, {"4.0", "3.0"}},
	}
	// backwards lists steps to a higher number that came out earlier, and so cannot read the data.
	backwards = map[*node.Dialect][]passage{node.Elasticsearch: {{To: "9.0", From: "8.19"}}}
)

func series(version string) lifecycle.Release { return lifecycle.Release{Version: version} }

// CheckRelease refuses any way back: a node does not open what a later version, even by a patch, has written.
func (b *blueprint) CheckRelease(ran lifecycle.Release) error {
	switch {
	case ran.Version == "":
	case ran.Distribution != b.dialect.Name:
		return fmt.Errorf("distribution: %s has run here, and %s cannot take over its data", ran, b.dialect.Name)
	case series(b.spec.Version).Compare(ran) < 0 && (b.spec.Image == "" || series(b.spec.Version).CompareSeries(ran) < 0):
		return fmt.Errorf("version: %s has run here, and there is no downgrade to %s", ran, b.spec.Version)
	}
	for _, step := range backwards[b.dialect] {
		if ran.CompareSeries(series(step.From)) == 0 && series(b.spec.Version).CompareSeries(series(step.To)) == 0 {
			return fmt.Errorf("version: %s has run here, which came out after %s; upgrade to a later series", ran, step.To)
		}
	}
	return nil
}

func (b *blueprint) checkPassage(from string) error {
	for _, passage := range passages[b.dialect] {
		if from != "" && series(b.spec.Version).CompareSeries(series(passage.To)) >= 0 && series(from).CompareSeries(series(passage.From)) < 0 {
			return fmt.Errorf("version: a node is on %s, and the way to %s leads through %s; upgrade all nodes to that first", from, b.spec.Version, passage.From)
		}
	}
	return nil
}

// checkIndexAge comes before any node is upgraded, since one that finds such an index does not start, and cannot go back.
func (b *blueprint) checkIndexAge(index *node.OldIndex) error {
	if index == nil || series(b.spec.Version).CompareSeries(series(fmt.Sprint(index.Major+2, ".0"))) < 0 {
		return nil
	}
	return fmt.Errorf("version: %s cannot open index %s, which version %d created; reindex or delete it first", b.spec.Version, index.Name, index.Major)
}
