package slots

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func set(t *testing.T, text string) Set {
	t.Helper()
	parsed, err := Parse(strings.Fields(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestParseSortsAndJoinsRanges(t *testing.T) {
	for text, want := range map[string]string{
		"":              "",
		"7":             "7",
		"5-5":           "5",
		"0-16383":       "0-16383",
		"10-20 0-5":     "0-5 10-20",
		"0-5 6 7-9":     "0-9",
		"0-100 3-4 100": "0-100",
	} {
		if got := set(t, text).String(); got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func TestParseRefusesWhatIsNoRange(t *testing.T) {
	for _, field := range []string{"", "x", "-1", "5-", "9-3", "16384", "0-16384", "1-2-3"} {
		if got, err := Parse([]string{field}); err == nil {
			t.Errorf("%q is read as %v", field, got)
		}
	}
}

func TestArithmeticAgreesWithSingleSlots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Both ends of the slot space, where an error of one would show.
	domain := slices.Collect(set(t, "0-11 16372-16383").Each())
	where := func(keep func(int) bool) Set {
		return Of(slices.DeleteFunc(slices.Clone(domain), func(slot int) bool { return !keep(slot) })...)
	}
	coin := func(int) bool { return random.IntN(2) == 0 }
	for range 500 {
		a, b := where(coin), where(coin)
		before := a.String() + "|" + b.String()
		for name, result := range map[string]struct{ got, want Set }{
			"union":     {a.Union(b), where(func(slot int) bool { return a.Has(slot) || b.Has(slot) })},
			"intersect": {a.Intersect(b), where(func(slot int) bool { return a.Has(slot) && b.Has(slot) })},
			"minus":     {a.Minus(b), where(func(slot int) bool { return a.Has(slot) && !b.Has(slot) })},
		} {
			if !result.got.Equal(result.want) {
				t.Fatalf("[%v] %s [%v] is [%v], want [%v]", a, name, b, result.got, result.want)
			}
		}
		if count := len(slices.Collect(a.Each())); a.Len() != count {
			t.Fatalf("[%v] has length %d, and yields %d slots", a, a.Len(), count)
		}
		if after := a.String() + "|" + b.String(); after != before {
			t.Fatalf("the operands changed from %s to %s", before, after)
		}
	}
}

func TestCut(t *testing.T) {
	for _, c := range []struct {
		count      int
		head, rest string
	}{
		{-1, "", "0-4 10-14"},
		{0, "", "0-4 10-14"},
		{3, "0-2", "3-4 10-14"},
		{5, "0-4", "10-14"},
		{6, "0-4 10", "11-14"},
		{99, "0-4 10-14", ""},
	} {
		if head, rest := set(t, "0-4 10-14").Cut(c.count); head.String() != c.head || rest.String() != c.rest {
			t.Errorf("cut at %d gives [%v] and [%v], want [%s] and [%s]", c.count, head, rest, c.head, c.rest)
		}
	}
}

func TestSharesAreEvenAndComplete(t *testing.T) {
	for holders := 1; holders <= 256; holders++ {
		shares, sum := make([]int, holders), 0
		for index := range shares {
			shares[index] = Share(Count, holders, index)
			sum += shares[index]
		}
		if sum != Count || slices.Max(shares)-slices.Min(shares) > 1 {
			t.Errorf("%d holders get %v", holders, shares)
		}
		if beyond := Share(Count, holders, holders); beyond != 0 {
			t.Errorf("one beyond %d holders gets %d slots", holders, beyond)
		}
	}
}

func TestJSONIsTheServersNotation(t *testing.T) {
	const stored = `"0-99 200"`
	var read Set
	if err := json.Unmarshal([]byte(stored), &read); err != nil || !read.Equal(Set{{0, 99}, {200, 200}}) {
		t.Fatalf("read %v, %v", read, err)
	}
	if text, err := json.Marshal(read); err != nil || string(text) != stored {
		t.Errorf("wrote %s, %v", text, err)
	}
}
