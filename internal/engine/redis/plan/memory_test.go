package plan

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"drover.dev/drover/internal/lifecycle"
)

func TestMemoryOfFormat1LosesNothing(t *testing.T) {
	text, err := os.ReadFile("../../../lifecycle/testdata/record-1.json")
	if err != nil {
		t.Fatal(err)
	}
	record, err := lifecycle.ParseRecord(string(text))
	if err != nil {
		t.Fatal(err)
	}
	recalled, err := recall(&lifecycle.Snapshot{Record: record})
	if err != nil {
		t.Fatal(err)
	}
	var stored bytes.Buffer
	if err := json.Compact(&stored, record.Engine); err != nil {
		t.Fatal(err)
	}
	record.Engine = nil // Or what is no longer understood would be carried over.
	if lifecycle.Remember(&record, recalled); !bytes.Equal(record.Engine, stored.Bytes()) {
		t.Errorf("stored  %s\nbecomes %s", stored.Bytes(), record.Engine)
	}
}
