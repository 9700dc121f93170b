package v1

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func matchesIn(t *testing.T, path, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", path, pattern)
	}
	return found
}

func TestStatusPageExplainsEveryReason(t *testing.T) {
	reasons := slices.Concat(matchesIn(t, "reasons.go", `\bReason\w+\s*= "(\w+)"`), matchesIn(t, "status.go", `\bAdvice\w+\s*= "(\w+)"`))
	rows := matchesIn(t, "../../docs/status.md", "(?m)^\\| `([A-Z]\\w+)` \\|")
	for _, reason := range reasons {
		if !slices.Contains(rows, reason) {
			t.Errorf("docs/status.md has no row for the reason %s", reason)
		}
	}
	known := slices.Concat(reasons, []string{Available, Ready, Reconciling, Stalled})
	for _, row := range rows {
		if !slices.Contains(known, row) {
			t.Errorf("docs/status.md explains %s, which is neither a reason nor a condition", row)
		}
	}
}
