package promtest

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
)

var labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// seriesWithLabel is PromQL for Grafana's label_values: the series that have the label.
const seriesWithLabel = `$1 unless on ($2) vector(1)`

// DashboardQueries returns the queries of a Grafana dashboard's variables and panels, with the variables filled in.
func DashboardQueries(t *testing.T, path string, variables *strings.Replacer) []string {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Collapsed   bool
			Targets     []struct{ Expr string }
		}
	}
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(text, &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, variables.Replace(labelValues.ReplaceAllString(variable.Query, seriesWithLabel)))
		}
	}
	for _, panel := range dashboard.Panels {
		if panel.Collapsed || panel.Type != "row" && len(panel.Targets) == 0 {
			t.Fatalf("cannot find the queries of %q", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatalf("%s has no queries", path)
	}
	return queries
}
