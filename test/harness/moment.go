package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

// Window is a span of the continuous backup. To is zero while it is open.
type Window struct{ From, To time.Time }

// AwaitOpenWindow waits until status says that the present can be restored, and returns all windows.
func (c *Cluster) AwaitOpenWindow(t *testing.T) (windows []Window) {
	t.Helper()
	Await(t, "an open window", func() error {
		windows = c.Windows(t)
		if len(windows) == 0 || !windows[len(windows)-1].To.IsZero() {
			return fmt.Errorf("there are %v, and the advice is %s", windows, c.Namespace.Kubectl(t, "get", c.Argument(), "-o", "jsonpath={.status.advice}"))
		}
		return nil
	})
	return windows
}

// Windows returns those in status.
func (c *Cluster) Windows(t *testing.T) (windows []Window) {
	t.Helper()
	if text := c.Namespace.Kubectl(t, "get", c.Argument(), "-o", "jsonpath={.status.backup.windows}"); text != "" {
		Must(t, json.Unmarshal([]byte(text), &windows))
	}
	return windows
}

// StopJustAfterASecondBegins lets the writes go on into a new second, and returns that.
func (l *Ledger) StopJustAfterASecondBegins(t *testing.T) time.Time {
	t.Helper()
	l.AwaitWrites(t)
	second := time.Now().Add(2 * time.Second).Truncate(time.Second)
	time.Sleep(time.Until(second))
	l.AwaitWrites(t)
	l.Stop()
	return second
}

// readBack returns the acknowledged writes that a store has, and those that it lacks.
func (l *Ledger) readBack(t *testing.T, store Store) (present, absent []entry) {
	t.Helper()
	l.mutex.Lock()
	entries := slices.Clone(l.entries)
	l.mutex.Unlock()
	var keys, values []string
	for _, e := range entries {
		keys = append(keys, e.key)
	}
	AwaitWithin(t, time.Minute, "the writes to be readable", func() (err error) { values, err = store.Read(t.Context(), keys); return err })
	for i, e := range entries {
		if values[i] == e.value {
			present = append(present, e)
		} else {
			absent = append(absent, e)
		}
	}
	return present, absent
}

// ExpectCutAt requires a store to hold every write that was acknowledged before a moment, and none that was sent from then on.
func (l *Ledger) ExpectCutAt(t *testing.T, store Store, moment time.Time) {
	t.Helper()
	present, absent := l.readBack(t, store)
	if len(present) == 0 || len(absent) == 0 {
		Must(t, errors.New("the moment does not divide the writes"))
	}
	if at := slices.IndexFunc(absent, func(e entry) bool { return e.acked.Before(moment) }); at >= 0 {
		t.Fatalf("%s was acknowledged %s before the moment, and is missing", absent[at].key, moment.Sub(absent[at].acked))
	}
	if at := slices.IndexFunc(present, func(e entry) bool { return !e.begun.Before(moment) }); at >= 0 {
		t.Fatalf("%s was sent %s after the moment, and is there", present[at].key, present[at].begun.Sub(moment))
	}
	t.Logf("%d writes are from before the moment, and %d from after", len(present), len(absent))
}

// ExpectSomeMissingIn requires that a store has gone back to before the last write.
func (l *Ledger) ExpectSomeMissingIn(t *testing.T, store Store) {
	t.Helper()
	if _, absent := l.readBack(t, store); len(absent) == 0 {
		t.Fatal("every write is still there")
	}
}
