package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// Audit is the outcome of reading a ledger back.
type Audit struct {
	Acknowledged int
	// Lost describes each acknowledged write that is missing or changed without an excuse.
	Lost []string
	// Excused counts the missing writes that a crash or a write-off explains.
	Excused int
	// Gaps holds each group's longest wait for a write since the previous audit.
	Gaps map[string]time.Duration
}

// LongestGap is the longest wait for a write in any group.
func (a Audit) LongestGap() time.Duration {
	var longest time.Duration
	for _, gap := range a.Gaps {
		longest = max(longest, gap)
	}
	return longest
}

func (a Audit) String() string {
	var gaps []string
	for _, group := range slices.Sorted(maps.Keys(a.Gaps)) {
		gaps = append(gaps, fmt.Sprint(group, " ", a.Gaps[group].Round(time.Millisecond)))
	}
	return fmt.Sprintf("%d writes acknowledged, %d lost, %d excused; longest gap %s (%s)",
		a.Acknowledged, len(a.Lost), a.Excused, a.LongestGap().Round(time.Millisecond), strings.Join(gaps, ", "))
}

// Audit reads back every write acknowledged so far. An error means that it could not, and says nothing of loss.
func (l *Ledger) Audit(ctx context.Context) (Audit, error) {
	l.mutex.Lock()
	entries, excuses, reported := l.entries, l.excuses, l.reported
	l.mutex.Unlock()

	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.key
	}
	groups, err := l.store.Groups(keys)
	if err != nil {
		return Audit{}, err
	}
	values, err := l.store.Read(ctx, keys)
	if err != nil {
		return Audit{}, err
	}
	audit := Audit{Acknowledged: len(entries), Gaps: map[string]time.Duration{}}
	for i, e := range entries {
		group := groups[i]
		if i >= reported {
			audit.Gaps[group] = max(audit.Gaps[group], e.acked.Sub(e.begun))
		}
		switch {
		case values[i] == e.value:
		case values[i] == "" && slices.ContainsFunc(excuses, func(x excuse) bool { return x.covers(group, e.acked) }):
			audit.Excused++
		default:
			audit.Lost = append(audit.Lost, fmt.Sprintf("%s of %s, acknowledged at %s, reads %q",
				e.key, group, e.acked.UTC().Format("15:04:05.000"), values[i]))
		}
	}
	l.mutex.Lock()
	l.reported = len(entries)
	l.mutex.Unlock()
	return audit, nil
}

// Check waits until every shard takes writes, then fails the test if any acknowledged write is lost.
func (l *Ledger) Check(t *testing.T) Audit {
	t.Helper()
	l.AwaitWrites(t)
	var audit Audit
	Await(t, "the ledger to be readable", func() (err error) { audit, err = l.Audit(t.Context()); return err })
	if lost := audit.Lost; len(lost) > 0 {
		t.Fatalf("ledger: %s\n  first: %s\n  last: %s", audit, lost[0], lost[len(lost)-1])
	}
	t.Log("ledger:", audit)
	return audit
}
