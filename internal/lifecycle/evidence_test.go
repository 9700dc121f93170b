package lifecycle

import (
	"reflect"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
)

func TestAMemberThatTheRecordLacksIsTakenIn(t *testing.T) {
	bound := func(uid string) *Claim { return &Claim{UID: uid, Bound: true} }
	for name, c := range map[string]struct {
		claim    *Claim
		removing map[string]string
		members  int
	}{
		"the record is older":       {bound("a"), nil, 2},
		"Drover has removed it":     {bound("a"), map[string]string{"c-g-1": "a"}, 1},
		"it has come back since":    {bound("b"), map[string]string{"c-g-1": "a"}, 2},
		"it never had a volume":     {&Claim{UID: "a"}, nil, 1},
		"its volume is on its way ": {&Claim{UID: "a", Bound: true, Terminating: true}, nil, 1},
	} {
		record := Record{Groups: []Group{{Name: "g", Members: 1}}, Removing: c.removing}
		if record.TakeIn([]*Member{{Name: "c-g-1", Group: "g", Ordinal: 1, Claim: c.claim}}); record.Group("g").Members != c.members {
			t.Errorf("%s: the group has %d members", name, record.Group("g").Members)
		}
	}
}

func TestAPodKeepsItsDeletedVolumeOnTheRecord(t *testing.T) {
	member := &Member{Name: "c-g-0", Group: "g", Pod: &Pod{}, Claim: &Claim{UID: "a", Bound: true, Terminating: true}}
	if !new(Record).Unaccounted(member) || (&Record{Removing: map[string]string{member.Name: "a"}}).Unaccounted(member) {
		t.Error("it must be taken in, unless Drover has removed it")
	}
}

func TestALostRecordLearnsOfARestoreFromTheMembers(t *testing.T) {
	lost := Record{Serial: 7, Restore: &Restoring{Name: "first", Folder: "data/first", Placed: true}}
	members := []*Member{{}, {Agent: &protocol.Report{Memo: lost.Memo()}}}
	rebuilt := Record{Bootstrapped: true}
	if !rebuilt.CatchUp(members, true) || rebuilt.Bootstrapped || !reflect.DeepEqual(rebuilt.Restore, lost.Restore) || rebuilt.CatchUp(members, true) {
		t.Errorf("it is %+v", rebuilt)
	}
}

func TestFieldsOfALaterOperatorAreKept(t *testing.T) {
	const stored = `{"format":1,"later":1,"groups":[{"name":"gone","zone":"a"},{"name":"g","members":1,"zone":"b"}],"engine":{"known":1,"later":2}}`
	record, err := ParseRecord(stored)
	if err != nil {
		t.Fatal(err)
	}
	record.Groups = []Group{{Name: "g", Members: 2}}
	Remember(&record, &struct {
		Known int `json:"known"`
	}{3})
	const want = `{"clusterID":"","engine":{"known":3,"later":2},"format":1,"groups":[{"members":2,"name":"g","revision":"","zone":"b"}],"later":1}`
	if got, err := record.Encode(stored); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
