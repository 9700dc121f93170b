package member

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyAWholeSnapshotEnds(t *testing.T) {
	const mark, greeting = "0123456789012345678901234567890123456789", "+OK\r\n+OK\r\n+OK\r\n\n\n"
	data := strings.Repeat("x", 300_000) + mark[:39] + "y"
	for name, c := range map[string]struct {
		reply string
		whole bool
	}{
		"up to a mark":        {"$EOF:" + mark + "\r\n" + data + mark, true},
		"of a known length":   {"$300040\r\n" + data + "more", true},
		"with half of a mark": {"$EOF:" + mark + "\r\n" + data + mark[:20], false},
		"too short":           {"$300041\r\n" + data, false},
	} {
		for _, deliver := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			snapshot, err := requestSnapshot(struct {
				io.Reader
				io.Writer
			}{deliver(strings.NewReader(greeting + c.reply)), io.Discard}, "password")
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(snapshot); c.whole && (err != nil || string(got) != data) || !c.whole && !errors.Is(err, errBrokenOff) {
				t.Errorf("a snapshot %s gives %d bytes, and %v", name, len(got), err)
			}
		}
	}
}
