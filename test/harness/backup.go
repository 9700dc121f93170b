package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"
)

// LabHost is the address at which the lab's pods reach a server that a scenario has started.
const LabHost = "172.30.0.1"

// BackupKind is DataBackup.
var BackupKind = Kind{Name: "DataBackup", Plural: "databackups"}

// BeginBackup creates a DataBackup, which ends as an Operation does.
func (c *Cluster) BeginBackup(t *testing.T, name string) Operation {
	t.Helper()
	o := Operation{Object{Kind: BackupKind, Namespace: c.Namespace, Name: name}}
	Must(t, o.TryCreate(fmt.Sprintf("target: {kind: %s, name: %s}", c.Kind.Name, c.Name)))
	return o
}

// Backups returns the names that the plugin lists for the cluster's store, the oldest first.
func (c *Cluster) Backups(t *testing.T) (names []string) {
	t.Helper()
	var entries []struct{ Name string }
	Must(t, json.Unmarshal([]byte(c.Namespace.Plugin(t, "", "backup", "list", c.Argument(), "-o", "json").Out), &entries))
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

// Writes are acknowledged ones, by key.
type Writes map[string]string

// Acknowledged returns all writes so far. It first waits for some, so that the last are only moments old.
func (l *Ledger) Acknowledged(t *testing.T) Writes {
	t.Helper()
	l.AwaitWrites(t)
	return l.Writes()
}

// Writes returns all that have been acknowledged so far.
func (l *Ledger) Writes() Writes {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	writes := Writes{}
	for _, e := range l.entries {
		writes[e.key] = e.value
	}
	return writes
}

// ExpectIn requires a store to hold them all, at the first reading that it answers.
func (w Writes) ExpectIn(t *testing.T, store Store) {
	t.Helper()
	var keys, values []string
	for key := range w {
		keys = append(keys, key)
	}
	if slices.Sort(keys); len(keys) == 0 {
		t.Fatal("there are no writes to look for")
	}
	AwaitWithin(t, time.Minute, "the writes to be readable", func() (err error) { values, err = store.Read(t.Context(), keys); return err })
	for i, key := range keys {
		if values[i] != w[key] {
			t.Fatalf("%s was acknowledged as %q, and reads %q", key, w[key], values[i])
		}
	}
	t.Logf("all %d acknowledged writes are there", len(keys))
}
