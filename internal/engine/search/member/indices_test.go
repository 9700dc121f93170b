package member

import (
	"testing"

	"drover.dev/drover/internal/engine/search/node"
)

func TestAnIndexTellsItsMajorVersion(t *testing.T) {
	for _, c := range []struct {
		dialect           *node.Dialect
		created, readOnly string
		major             int
	}{
		{node.Elasticsearch, "7170099", "", 7},
		{node.Elasticsearch, "7170099", "true", 0},
		{node.Elasticsearch, "8536000", "", 8},
		{node.OpenSearch, "7100299", "", 1},
		{node.OpenSearch, "135247827", "", 1},
		{node.OpenSearch, "136407927", "", 2},
	} {
		settings := indexSettings{VerifiedReadOnly: c.readOnly}
		settings.Version.Created = c.created
		expect(t, c.created, settings.major(c.dialect), c.major)
	}
}
