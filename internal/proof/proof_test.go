package proof

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAProofHoldsOnlyAfterItsCheck(t *testing.T) {
	successor := filepath.Join(t.TempDir(), "new")
	if err := os.WriteFile(successor, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	whole, torn := func(string) error { return nil }, func(string) error { return io.ErrUnexpectedEOF }
	for name, c := range map[string]struct {
		proof Proof
		holds bool
	}{
		"no proof":                  {Proof{}, false},
		"seen empty":                {Empty("a", Look{Taken: true}), true},
		"not looked at":             {Empty("a", Look{}), false},
		"seen with data":            {Empty("a", Look{Taken: true, FoundData: true}), false},
		"served by others":          {Served("a", Part{"a", "b"}, Part{"c"}), true},
		"one part by itself alone":  {Served("a", Part{"b"}, Part{"a"}), false},
		"one part by nobody":        {Served("a", Part{"b"}, nil), false},
		"nothing known to serve":    {Served("a"), false},
		"confirmed":                 {Confirmed("a", "token", "token"), true},
		"another incident's token":  {Confirmed("a", "token", "earlier"), false},
		"no token at all":           {Confirmed("a", "", ""), false},
		"covered by a rule":         {Ordered("a", "keep", true), true},
		"not covered":               {Ordered("a", "keep", false), false},
		"superseded":                {Superseded("a", successor, whole), true},
		"by a torn file":            {Superseded("a", successor, torn), false},
		"by one that is not synced": {Superseded("a", successor+".absent", whole), false},
		"for another subject":       {Ordered("b", "keep", true), false},
	} {
		if err := c.proof.Allows("a"); (err == nil) != c.holds {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAFileStaysWithoutAProof(t *testing.T) {
	path, draft := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "draft")
	if err := errors.Join(os.WriteFile(path, []byte("data\x00\x00"), 0o600), os.WriteFile(draft, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if Remove(path, Proof{}) == nil || Replace(path, draft, Proof{}) == nil || TrimZeros(path, 3) == nil || TrimZeros(path, 4) != nil {
		t.Error("only the zeros may go")
	}
	if text, err := os.ReadFile(path); string(text) != "data" {
		t.Errorf("it holds %q, %v", text, err)
	}
}
