package search

import (
	"cmp"
	"fmt"
	"testing"

	"drover.dev/drover/internal/lifecycle"
)

func TestChangesOfVersion(t *testing.T) {
	const es, os = "Elasticsearch", "OpenSearch"
	for _, c := range []struct{ distribution, oldest, newest, to, cause string }{
		{es, "", "", "9.0.0", ""},
		{es, "7.17.9", "7.17.9", "8.19.0", ""},
		{es, "7.17.9", "7.17.9", "9.0.0", "through 8.18"},
		{es, "8.17.0", "8.17.0", "9.0.0", "through 8.18"},
		{es, "8.18.1", "8.18.1", "9.0.1", ""},
		{es, "8.18.1", "9.0.1", "9.0.1", ""},
		{es, "8.18.1", "8.18.1", "9.1.0", "through 8.19"},
		{es, "8.18.1", "9.0.1", "9.1.0", "through 8.19"},
		{es, "8.19.0", "8.19.0", "9.0.8", "came out after 9.0"},
		{es, "8.19.0", "8.19.0", "9.2.0", ""},
		{es, "9.0.1", "9.0.1", "9.1.0", ""},
		{es, "8.19.2", "8.19.2", "8.19.1", "no downgrade"},
		{os, "2.19.1", "2.19.1", "3.5.0", ""},
		{os, "2.18.0", "2.19.1", "3.5.0", "through 2.19"},
		{os, "2.9.0", "2.9.0", "2.19.1", ""},
		{os, "2.19.1", "3.5.0", "2.19.1", "no downgrade"},
	} {
		b := draw(t, fmt.Sprintf("distribution: %s, version: %s, %s", c.distribution, c.to, oneSet))
		err := cmp.Or(b.CheckRelease(lifecycle.Release{Distribution: c.distribution, Version: c.newest}),
			b.CheckRecord(&lifecycle.Record{Engine: fmt.Appendf(nil, `{"oldest": %q}`, c.oldest)}))
		expectRefusal(t, fmt.Sprint(c), err, c.cause)
	}
}

func TestAnImageMayHoldALaterPatchThanTheSpecSays(t *testing.T) {
	b := draw(t, openSearch+"image: own/os, "+oneSet)
	expectRefusal(t, "a patch", b.CheckRelease(lifecycle.Release{Distribution: "OpenSearch", Version: "2.19.3"}), "")
	expectRefusal(t, "a series", b.CheckRelease(lifecycle.Release{Distribution: "OpenSearch", Version: "3.0.0"}), "no downgrade")
}

func TestTheDistributionCannotChange(t *testing.T) {
	err := draw(t, elasticsearch+oneSet).CheckRelease(lifecycle.Release{Distribution: "OpenSearch", Version: "2.19.1"})
	expectRefusal(t, "to Elasticsearch", err, "cannot take over")
}
