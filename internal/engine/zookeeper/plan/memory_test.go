package plan

import (
	"testing"

	"drover.dev/drover/internal/lifecycle"
)

func TestMemoryOfFormat1LosesNothing(t *testing.T) {
	const stored = `{"committed":{"version":4303557230592,"voters":[2],"observers":[3]},"epoch":1002,"founder":{"epoch":1002,"empty":true,"server":2,"volume":"a","primed":true}}`
	record, recalled := lifecycle.Record{Engine: []byte(stored)}, memory{}
	if err := lifecycle.Recall(&record, &recalled); err != nil {
		t.Fatal(err)
	}
	if lifecycle.Remember(&record, &recalled); string(record.Engine) != stored {
		t.Errorf("it becomes %s", record.Engine)
	}
}
