package share

import (
	"strings"
	"testing"
)

func TestHandleKeepsItsText(t *testing.T) {
	const text = "app-storage/pool/pvc-1"
	handle, err := ParseHandle(text)
	if want := (Handle{Pool{"app-storage", "pool"}, "pvc-1"}); err != nil || handle != want || handle.String() != text {
		t.Fatalf("got %#v, %v", handle, err)
	}
}

func TestMalformedHandlesAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "a", "a/b", "a/b/", "/b/c", "a//c", "a/b//c", "/a/b/c", "a/b/c/d", "a/b/..", "a/b/.", "../b/c",
		"a.b/c/d", "A/b/c", "a/b/-c", "a/b/c\n", "v2:a/b/c", "a/b/" + strings.Repeat("c", 64),
	} {
		if handle, err := ParseHandle(text); err == nil {
			t.Errorf("%q was read as %#v", text, handle)
		}
	}
}
