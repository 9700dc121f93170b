package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestATailOutlivesTheFilesThatItHasSeen(t *testing.T) {
	dir, tail := t.TempDir(), &logTail{}
	defer tail.close()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	view := func(sequence int64, text string) *LogView {
		name := strconv.FormatInt(sequence, 10)
		return &LogView{
			Until: sequence, Base: BaseFile{Path: write("base"+name, "snapshot"), Sequence: sequence},
			Logs: []LogFile{{Path: write("log"+name, text), Sequence: sequence, Previous: sequence - 1}},
		}
	}
	err := tail.extend(view(1, "one"))
	write("log1", "one, and its end;")
	if err = errors.Join(err, os.Remove(filepath.Join(dir, "log1")), tail.extend(view(2, "two"))); err != nil {
		t.Fatal(err)
	}

	text := make([]byte, tail.lastMark().end)
	if err := tail.readAt(text, 0); err != nil || string(text) != "one, and its end;two" {
		t.Errorf("it reads %q: %v", text, err)
	}
	if base, hoard := tail.nextBase(), tail.hoard(); base.offset != 17 || hoard != 17 {
		t.Errorf("the base begins at %d, and %d bytes are hoarded", base.offset, hoard)
	}
	if tail.pass(20); tail.hoard() != 0 {
		t.Errorf("%d bytes are hoarded once all is shipped", tail.hoard())
	}
	if err := tail.extend(view(4, "four")); !errors.Is(err, errLogSkipped) {
		t.Errorf("a missing file gives %v", err)
	}
}
