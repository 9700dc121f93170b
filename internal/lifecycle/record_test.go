package lifecycle

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
)

// Clusters hold such records, so the one in testdata must never be edited.
func TestRecordOfFormat1LosesNothing(t *testing.T) {
	text, err := os.ReadFile("testdata/record-1.json")
	if err != nil {
		t.Fatal(err)
	}
	record, err := ParseRecord(string(text))
	if err != nil {
		t.Fatal(err)
	}
	if written, err := json.MarshalIndent(record, "", "  "); err != nil || !bytes.Equal(written, bytes.TrimSpace(text)) {
		t.Errorf("it is written back as %s, %v", written, err)
	}
	group := record.Group("shard-1")
	if inputs := record.Pods[group.Revision]; !record.Bootstrapped || group.Members != 2 || inputs.Revision() != group.Revision {
		t.Errorf("it is read as %+v", record)
	}
}

func TestUnusableRecordIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                   "damaged",
		`{"format": 1, "clu`: "damaged",
		`{}`:                 "format 0",
		`{"format": 2}`:      "format 2",
	} {
		if _, err := ParseRecord(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// If one of these changes, upgrading Drover restarts every pod.
func TestRevisionNeverChanges(t *testing.T) {
	plain := PodInputs{Release: Release{Distribution: "Redis", Version: "7.2.11"}, Image: "example.com/redis:7.2.11"}
	full := func(cpu, memory, template string) PodInputs {
		inputs := plain
		inputs.Template = json.RawMessage(template)
		inputs.Resources = v1.Resources{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)},
		}
		return inputs
	}
	for name, c := range map[string]struct {
		inputs PodInputs
		want   string
	}{
		"only a version":  {plain, "tea7ded4413"},
		"every input":     {full("100m", "1Gi", `{"spec":{"nodeSelector":{"disk":"ssd"}}}`), "t643147e1e7"},
		"spelt otherwise": {full("0.1", "1024Mi", `{"spec": {"nodeSelector": {"disk": "ssd"}}}`), "t643147e1e7"},
	} {
		if got := c.inputs.Revision(); got != c.want {
			t.Errorf("%s: the revision is %s, want %s", name, got, c.want)
		}
	}
}
