package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func beginAtOnce(turn *BackupTurn) (*BackupAttempt, Verdict) {
	return &BackupAttempt{Request: turn.Request, Number: turn.Failures, Pods: map[string]string{"c-0": "uid"}}, Verdict{}
}

// pass plans once, and keeps what the controller would.
func (b *Backups) pass(now time.Time, attempt attempter) BackupPlan {
	plan := b.decide(now, attempt)
	b.Turn, b.Attempt = plan.Turn, cmp.Or(plan.Begin, b.Attempt)
	return plan
}

func expectOutcomes(t *testing.T, plan BackupPlan, want ...BackupOutcome) {
	t.Helper()
	if !slices.Equal(plan.Outcomes, want) {
		t.Fatalf("got %v, want %v", plan.Outcomes, want)
	}
}

func TestBackupsTakeTurns(t *testing.T) {
	b := &Backups{Requests: []BackupRequest{{UID: "0", Finished: true}, {UID: "1", Name: "one"}, {UID: "2"}}}
	saving, waiting := BackupOutcome{"1", v1.ReasonRunning, "saving from c-0"}, BackupOutcome{"2", v1.ReasonRunning, "waiting for one"}
	expectOutcomes(t, b.pass(noon, beginAtOnce), waiting, saving)
	if plan := b.pass(noon, beginAtOnce); plan.Begin != nil {
		t.Fatal("a second attempt begins beside the first")
	}
	b.Attempt.Ended = true
	expectOutcomes(t, b.pass(noon, beginAtOnce), waiting, BackupOutcome{"1", v1.ReasonSucceeded, ""})
	b.Requests[1].Finished = true
	expectOutcomes(t, b.pass(noon, beginAtOnce), BackupOutcome{"2", v1.ReasonRunning, "saving from c-0"})
}

func TestTheAttemptOfADeletedBackupEndsBeforeTheNextBegins(t *testing.T) {
	b := &Backups{Requests: []BackupRequest{{UID: "1"}, {UID: "2"}}}
	b.pass(noon, beginAtOnce)
	b.Requests = b.Requests[1:]
	if plan := b.pass(noon, beginAtOnce); plan.Stop == "" || plan.Begin != nil {
		t.Fatalf("got %+v", plan)
	}
	b.Attempt.Ended, b.Attempt.Err = true, errors.New("stopped")
	expectOutcomes(t, b.pass(noon, beginAtOnce), BackupOutcome{"2", v1.ReasonRunning, "saving from c-0"})
}

func TestABackupRestsBetweenAttemptsAndGivesUp(t *testing.T) {
	b, now := &Backups{Requests: []BackupRequest{{UID: "1"}}}, noon
	for attempt := 1; attempt < backupAttempts; attempt++ {
		b.pass(now, beginAtOnce)
		b.Attempt.Ended, b.Attempt.Err = true, errors.New("down")
		for range 2 { // A failure counts once.
			expectOutcomes(t, b.pass(now, beginAtOnce), BackupOutcome{"1", v1.ReasonRunning, fmt.Sprintf("waiting to try again; attempt %d failed: down", attempt)})
		}
		now = now.Add(longestRest)
	}
	b.pass(now, beginAtOnce)
	b.Attempt.Ended, b.Attempt.Err = true, errors.New("down")
	expectOutcomes(t, b.pass(now, beginAtOnce), BackupOutcome{"1", v1.ReasonFailed, "gave up after 8 attempts: down"})
}

func TestABackupThatCannotBeginFailsAfterAnHour(t *testing.T) {
	b := &Backups{Requests: []BackupRequest{{UID: "1"}}}
	plan := b.Postpone(noon, "it is late")
	expectOutcomes(t, plan, BackupOutcome{"1", v1.ReasonRunning, "waiting, because it is late"})
	b.Turn = plan.Turn
	expectOutcomes(t, b.Postpone(noon.Add(backupPatience+time.Second), "it is late"), BackupOutcome{"1", v1.ReasonFailed, "could not begin within an hour, because it is late"})
}

func TestAScheduledTimeCountsAsDoneOnlyOnceItsBackupExists(t *testing.T) {
	hourly, err := backup.ParseSchedule("0 * * * *")
	if err != nil {
		t.Fatal(err)
	}
	failed := func(name string) BackupRequest {
		return BackupRequest{Name: name, UID: name, Scheduled: true, Finished: true, Failed: true}
	}
	for name, c := range map[string]struct {
		requests []BackupRequest
		steps    []Step
		done     bool
	}{
		"due":              {steps: []Step{CreateBackup{Name: "12:00"}}},
		"by hand":          {requests: []BackupRequest{{Name: "mine"}}, steps: []Step{CreateBackup{Name: "12:00"}}},
		"created":          {requests: []BackupRequest{{Name: "12:00", Scheduled: true}}, done: true},
		"the last runs":    {requests: []BackupRequest{{Name: "11:00", Scheduled: true}}},
		"many have failed": {requests: []BackupRequest{failed("a"), failed("b"), failed("c"), failed("d")}, steps: []Step{CreateBackup{Name: "12:00"}, DropBackup{"a", "a"}}},
	} {
		rules := &BackupRules{Schedule: hourly, NameFor: func(at time.Time) string { return at.Format("15:04") }}
		snapshot := &Snapshot{Now: noon.Add(time.Minute), Record: Record{Bootstrapped: true, ScheduledAt: noon.Add(-3 * time.Hour).Unix()}}
		snapshot.Backups = Backups{Requests: c.requests, Rules: rules}
		plan := &Plan{Record: snapshot.Record}
		(&planner{Snapshot: snapshot, Plan: plan, was: &snapshot.Record, next: &plan.Record}).scheduleBackup()
		if done := plan.Record.ScheduledAt == snapshot.Now.Unix(); done != c.done || !slices.Equal(plan.Steps, c.steps) {
			t.Errorf("%s: done is %t, and the steps are %v", name, done, plan.Steps)
		}
	}
}
