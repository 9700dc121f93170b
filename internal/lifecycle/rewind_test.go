package lifecycle

import (
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

func TestARestoreInPlaceDeletesNothingUntilBothBackupsAreSure(t *testing.T) {
	s, plain := withVolumes()
	engine := saving{plain}
	s.Backups.Rules, s.Members[0].Agent.Backups = &BackupRules{}, true
	s.Operations = []Operation{{UID: "o", Type: v1.OperationRestore, BackupName: "b", Confirm: s.RestoreToken()}}
	s.Rewind = &Rewind{RestoreWish{Name: "b", Backup: &backup.Summary{Folder: "f", Pieces: []backup.Piece{{Group: "g"}}}}, "o", &v1.Restore{}}
	decide := func() *Plan {
		plan := Decide(s, engine)
		if plan.Destructive() || plan.Record.Restore != nil {
			t.Fatalf("it goes ahead: %v", plan.Steps)
		}
		return plan
	}
	check := decide().Jobs["check/o"].About()
	s.Jobs = map[string]JobState{"check/o": {Step: check, Err: "damaged", Lasting: true}}
	if outcome := decide().Outcomes[0]; outcome.Reason != v1.ReasonRefused {
		t.Errorf("for a damaged backup: %+v", outcome)
	}
	s.Jobs["check/o"] = JobState{Step: check, Done: true}
	s.Record = decide().Record
	safety := decide().Steps[0].(CreateBackup)
	s.Backups.Requests = []BackupRequest{{Name: safety.Name, Finished: true, Failed: true}}
	if outcome := decide().Outcomes[0]; outcome.Reason != v1.ReasonRefused {
		t.Errorf("when the present data cannot be saved: %+v", outcome)
	}

	s.Backups.Requests[0] = BackupRequest{Name: safety.Name, Finished: true, Whole: true}
	agent := s.Members[1].Agent
	s.Members[1].Agent = nil
	decide() // It would wait for that member with all data gone.
	s.Members[1].Agent = agent
	s.Record = Decide(s, engine).Record
	s.Members[1].Claim.UID = "a later one"
	for _, step := range Decide(s, engine).Steps {
		if step.About().Member != s.Members[0].Name {
			t.Errorf("a volume that nobody confirmed goes: %v", step)
		}
	}
	if !Decide(s, engine).Destructive() {
		t.Error("the old volume stays")
	}

	s.Members[0].Claim.UID = "a new one"
	s.Record = Decide(s, engine).Record
	s.Operations = append(s.Operations, Operation{UID: "p", Type: v1.OperationRestore, Confirm: s.RestoreToken()})
	s.Restore, s.Rewind.Operation, s.Rewind.Name = &RestoreWish{Name: "b", Obstacle: Findingf(v1.ReasonRestoreFailed, "gone")}, "p", "other"
	s.Jobs["check/p"] = s.Jobs["check/o"]
	for range 2 {
		s.Record = Decide(s, engine).Record
	}
	if outcomes := Decide(s, engine).Outcomes; s.Record.Restore.Name != "other" || outcomes[0].Reason != v1.ReasonRefused {
		t.Errorf("a restore that has failed cannot be replaced: %+v, %+v", s.Record.Restore, outcomes)
	}
}

func TestARestoreInPlaceThatHasNoRoomIsRefused(t *testing.T) {
	for remedy, wanted := range map[string]*backup.Summary{
		"has 2 shards, so scale": {Folder: "f", Pieces: []backup.Piece{{Group: "g"}, {Group: "h"}}},
		"raise storage.size":     {Folder: "f", Pieces: []backup.Piece{{Group: "g", Bytes: gibibyte + 1}}},
		"first saving":           {Folder: "f", Pieces: []backup.Piece{{Bytes: gibibyte + 1}}},
	} {
		s, plain := withVolumes()
		for _, m := range s.Members {
			m.Agent.Backups, m.Agent.Disk = true, protocol.Disk{Free: gibibyte, Total: gibibyte}
		}
		grown := s.Members[0] // Its successor has the record's size.
		grown.Claim.Requested, grown.Claim.Capacity, grown.Agent.Disk.Total = 5*gibibyte, 5*gibibyte, 5*gibibyte
		s.Backups.Rules, s.Record.Operations = &BackupRules{}, map[string]subjects{"o": {checkedFolder: "f"}}
		s.Operations = []Operation{{UID: "o", Type: v1.OperationRestore, BackupName: "b", Confirm: s.RestoreToken()}}
		s.Rewind = &Rewind{RestoreWish{Name: "b", Backup: wanted}, "o", &v1.Restore{}}
		outcome := Decide(s, saving{plain}).Outcomes[0]
		if refused := outcome.Reason == v1.ReasonRefused; refused == (remedy == "first saving") || !strings.Contains(outcome.Message, remedy) {
			t.Errorf("want %q, and got %+v", remedy, outcome)
		}
	}
}

type saving struct{ laggingReplica }

func (saving) Sources() Sources { return Sources{Wait: "not now"} }
func (saving) Layout() string   { return "" }

func TestAPoolIsNotRestoredInPlace(t *testing.T) {
	s, plain := withVolumes()
	s.Backups.Rules, s.Members[0].Agent.Backups = &BackupRules{ByClaim: true}, true
	s.Operations = []Operation{{UID: "o", Type: v1.OperationRestore, BackupName: "b", Confirm: s.RestoreToken()}}
	s.Rewind = &Rewind{RestoreWish{Name: "b", Backup: &backup.Summary{Folder: "f", Pieces: []backup.Piece{{Group: "g"}}}}, "o", &v1.Restore{}}
	if outcome := Decide(s, saving{plain}).Outcomes[0]; outcome.Reason != v1.ReasonRefused || s.RestoreToken() != "" {
		t.Errorf("the token is %q, and the outcome %+v", s.RestoreToken(), outcome)
	}
}
