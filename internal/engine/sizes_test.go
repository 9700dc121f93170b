package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"

	"drover.dev/drover/internal/lifecycle"
)

func TestASizeThatCannotWorkIsRefusedWithWhatWasMeant(t *testing.T) {
	for _, c := range []struct{ resources, volume, want string }{
		{`{"limits": {"cpu": 0.5, "memory": "512Mi"}}`, "1Gi", ""},
		{`{"limits": {"memory": "512m"}}`, "1Gi", "less than a byte, and too small to work; it takes 48Mi or more; did you mean 512Mi?"},
		{`{"limits": {"memory": 512}}`, "1Gi", "did you mean 512Mi?"},
		{`{"requests": {"memory": "2"}}`, "1Gi", "did you mean 2Gi?"},
		{`{"limits": {"memory": "1GB"}}`, "1Gi", `resources.limits.memory: "1GB" is not a quantity such as 512Mi or 0.5; did you mean 1Gi?`},
		{`{"limits": {"memory": "1e999999999"}}`, "1Gi", "is not a quantity"},
		{`{"limits": {"memory": {"size": 1}}}`, "1Gi", "is not a quantity"},
		{`{"limits": {"memory": "-1Gi"}}`, "1Gi", "is not a quantity"},
		{`{"requests": {"memory": "2Gi"}, "limits": {"memory": "1Gi"}}`, "1Gi", "above the limit"},
		{`{}`, "10", "storage.size: 10 is 10 B, and too small to work; it takes 1Mi or more; did you mean 10Gi?"},
		{`{}`, "1e30", "the most is 1Pi"},
	} {
		group := lifecycle.DesiredGroup{Memory: lifecycle.MemoryRule{Least: 48 << 20}}
		var first v1.Resources
		err := json.Unmarshal([]byte(c.resources), &first)
		text, marshalErr := json.Marshal(first) // The operator judges the text that it keeps in the record.
		if err := errors.Join(err, marshalErr, json.Unmarshal(text, &group.Pod.Resources)); err != nil {
			t.Fatal(err)
		}
		if err := CheckSizes(&group, new(resource.MustParse(c.volume))); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %s: got %v", c.resources, c.volume, err)
		}
	}
}
